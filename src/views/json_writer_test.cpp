#include "views/json_writer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace ttmem {
namespace {

TEST(JsonWriter, PutsCommasBetweenValuesAtEveryDepth) {
  JsonWriter out;
  out.Object([&] {
    out.Key("none").Array(std::vector<int>(), [](int) {});
    out.Key("some").Array(std::vector{-1, 2}, [&](int n) { out.Object([&] { out.Key("n").Value(n); }); });
    out.Key("empty").Object([] {});
    out.Key("large").Value(UINT64_MAX);
    out.Key("unknown").Value(std::optional<bool>());
    out.Key("yes").Value(true);
  });
  EXPECT_EQ(
      out.Take(),
      R"({"none":[],"some":[{"n":-1},{"n":2}],"empty":{},"large":18446744073709551615,"unknown":null,"yes":true})");
}

TEST(JsonWriter, KeepsAnyTextTextAndAnyNumberJson) {
  JsonWriter out;
  for (const char* text : {"plain", "a\"b", "c\\", "\n\x1b", "é\xff"}) out.Value(text);
  for (const double number : {42.0, double{NAN}}) out.Value(number);
  EXPECT_EQ(out.Take(), R"("plain","a\"b","c\\","\n\u001b","é�",42.0,null)");
}

}  // namespace
}  // namespace ttmem
