#include "tracker/range_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace ttmem::tracker {
namespace {

struct Painted {
  uint64_t begin, end;
  int colour;
};

TEST(RangeMap, AgreesWithPaintingEachAddress) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 200; ++round) {
    RangeMap<Painted> map;
    std::vector<int> cells(64);
    for (int colour = 1; colour <= 12; ++colour) {
      const uint64_t begin = random() % 64, end = std::min<uint64_t>(64, begin + random() % 16);
      const Painted* const found = map.Find(begin, end);
      const auto lowest = std::find_if(cells.begin() + begin, cells.begin() + end, std::identity());
      if (begin < end) {
        ASSERT_EQ(found != nullptr ? found->colour : 0, lowest != cells.begin() + end ? *lowest : 0);
      }
      map.Paint({begin, end, colour});
      std::fill(cells.begin() + begin, cells.begin() + end, colour);
    }
    std::vector<int> drawn(64);
    map.ForEach([&](const Painted& range) {
      for (uint64_t at = range.begin; at < range.end; ++at) drawn[at] += range.colour;
    });
    ASSERT_EQ(drawn, cells);
  }
}

}  // namespace
}  // namespace ttmem::tracker
