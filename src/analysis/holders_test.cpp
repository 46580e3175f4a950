#include "analysis/holders.h"

#include <gtest/gtest.h>

#include "analysis/sample_job.h"

namespace ttmem {
namespace {

using Parts = std::vector<std::pair<uint32_t, Bytes>>;

// Each stack is a list of lines, innermost first. Those above 100 are the runtime's.
struct Stacks {
  void Add(const std::vector<uint32_t>& lines, Bytes bytes) {
    std::vector<Frame> frames;
    frames.reserve(lines.size());
    for (const uint32_t line : lines)
      frames.push_back(
          {.file = "model.py", .line = line, .function = "f" + std::to_string(line), .runtime = line > 100});
    shares.push_back({AddSite(job, frames), 1, bytes});
  }

  Parts Callers(const Grouping& grouping = {}) const {
    const std::vector<Holder> holders = GroupBySite(job, shares, grouping);
    Parts parts;
    for (const Caller& caller : holders.at(0).callers)
      parts.emplace_back(caller.frame->line, caller.used_bytes);
    return parts;
  }

  Job job = SampleJob();
  std::vector<Share> shares;
};

TEST(Callers, AreTheFirstFramesOfTheUsersInWhichStacksDiffer) {
  Stacks stacks;
  stacks.Add({101, 1, 2, 103, 3, 7}, 10);
  stacks.Add({102, 1, 2, 104, 3, 7}, 20);
  EXPECT_EQ(stacks.Callers(), Parts());
  stacks.Add({101, 1, 2, 4, 7}, 50);
  stacks.Add({101, 1, 2, 3, 8}, 5);
  EXPECT_EQ(stacks.Callers(), (Parts{{4, 50}, {3, 35}}));
  EXPECT_EQ(stacks.Callers({.skip_frames = {"f3", "f4"}}), (Parts{{7, 80}, {8, 5}}));
  EXPECT_EQ(stacks.Callers({.by_stack = true}), Parts());
  EXPECT_EQ(GroupBySite(stacks.job, stacks.shares, {.by_stack = true}).size(), 4U);
}

TEST(Callers, AreTheLargestFew) {
  Stacks stacks;
  stacks.Add({1}, 100);
  for (uint32_t line = 2; line < 9; ++line) stacks.Add({1, line}, line);
  EXPECT_EQ(stacks.Callers(), (Parts{{8, 8}, {7, 7}, {6, 6}, {5, 5}}));
}

TEST(SiteKey, TellsFilesAndScopesApartButNotHowTheyAreShown) {
  const Frame frame{.file = "/a/model.py", .line = 3};
  EXPECT_NE(SiteKey(frame, ""), SiteKey({.file = "/b/model.py", .line = 3}, ""));
  EXPECT_NE(SiteKey(frame, ""), SiteKey(frame, "decode"));
  EXPECT_EQ(SiteKey(frame, ""),
            SiteKey({.file = "/a/model.py", .line = 3, .source = "x", .folders_shown = 1}, ""));
}

}  // namespace
}  // namespace ttmem
