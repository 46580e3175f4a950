#include "views/json_writer.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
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

TEST(JsonWriter, IndentsAsDeepAsAskedAndStreamsInPieces) {
  const JsonObject nested{[](JsonWriter& out) {
    out.Key("none").Values(std::vector<int>());
    out.Key("rows").Objects(std::vector{1, 2}, [&](int n) { out.Key("n").Value(n); });
  }};
  std::vector<std::string> pieces;
  const Sink keep = [&](std::string_view piece) { pieces.emplace_back(piece); };
  Stream(nested, keep, {.indented_levels = 2});
  EXPECT_EQ(pieces.at(0), "{\n  \"none\": [],\n  \"rows\": [\n    {\"n\":1},\n    {\"n\":2}\n  ]\n}\n");

  const JsonObject large{[](JsonWriter& out) { out.Key("all").Values(std::vector<int>(100'000)); }};
  pieces.clear();
  Stream(large, keep);
  EXPECT_GT(pieces.size(), 5U);
  EXPECT_EQ(std::accumulate(pieces.begin(), pieces.end(), std::string()), Dump(large));
}

TEST(JsonWriter, KeepsAnyTextTextAndAnyNumberJson) {
  JsonWriter out;
  for (const char* text : {"plain", "a\"b", "c\\", "\n\x1b", "é\xff"}) out.Value(text);
  for (const double number : {42.0, double{NAN}}) out.Value(number);
  EXPECT_EQ(out.Take(), R"("plain","a\"b","c\\","\n\u001b","é�",42.0,null)");
}

}  // namespace
}  // namespace ttmem
