#include "model/site.h"

#include <gtest/gtest.h>

namespace ttmem {
namespace {

TEST(TellFilesApart, ShowsTheShortestEndOfEachPathThatDoes) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"/a/vision/tt/model.py", "vision/tt/model.py"},
      {"/a/text/tt/model.py", "text/tt/model.py"},
      {"/a/demo/model.py", "demo/model.py"},
      {"model.py", "model.py"},
      {"/a/util.py", "util.py"}};
  std::vector<Site> sites;
  sites.reserve(files.size());
  std::vector<Site*> pointers;
  pointers.reserve(files.size());
  for (const auto& [path, shown] : files)
    pointers.push_back(&sites.emplace_back(Site{{{.file = path}, {.file = "/a/main.py"}}}));
  TellFilesApart(pointers);
  for (size_t i = 0; i < files.size(); ++i) {
    EXPECT_EQ(sites[i].frames.front().ShortFile(), files[i].second);
    EXPECT_EQ(sites[i].frames.callers().front().ShortFile(), "main.py");
  }
}

}  // namespace
}  // namespace ttmem
