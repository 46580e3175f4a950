#include "sources/ledger/pool_sums.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace ttmem {
namespace {

TEST(HighestSum, EqualsBruteForce) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::array<std::vector<Event>, 3> events;
    std::array<FollowedPool, 3> pools;
    Bytes total = 0;
    for (size_t i = 0; i < pools.size(); ++i) {
      const Bytes before = random() % 10 * 4;
      pools[i] = {.banks = 4, .events = &events[i], .before = before, .highest = before, .used = before};
      total += before;
    }
    Bytes peak = total;
    for (Nanos time = 0; time < 50; ++time) {
      const size_t i = random() % pools.size();
      const Bytes per_bank = 1 + random() % 9;
      const bool frees = pools[i].used >= per_bank * 4 && random() % 2 == 0;
      events[i].push_back({.time = time,
                           .type = frees ? EventType::kFree : EventType::kAllocate,
                           .bytes_per_bank = per_bank});
      const Bytes change = frees ? -per_bank * 4 : per_bank * 4;
      pools[i].highest = std::max(pools[i].highest, pools[i].used += change);
      peak = std::max(peak, total += change);
    }
    const Bounds highest =
        HighestSum({pools.data(), &pools[1], &pools[2]}, pools[0].before + pools[1].before + pools[2].before);
    EXPECT_EQ(std::pair(highest.least, highest.most), std::pair(peak, peak)) << seed;
  }
}

TEST(HighestSum, CountsAProcessOnlyWhileItLives) {
  const std::vector<Event> early = {{.time = 1, .bytes_per_bank = 600}},
                           late = {{.time = 20, .bytes_per_bank = 500}};
  const FollowedPool second{.events = &late, .highest = 500, .used = 500};
  const auto sum = [&](Nanos alive, Nanos gone) {
    const FollowedPool first{.events = &early, .highest = 600, .used = 600, .end = std::pair(alive, gone)};
    const Bounds bounds = HighestSum({&first, &second}, 0);
    return std::pair(bounds.least, bounds.most);
  };
  EXPECT_EQ(sum(5, 10), std::pair(600UL, 600UL));
  EXPECT_EQ(sum(5, 30), std::pair(600UL, 1100UL));
  EXPECT_EQ(sum(25, 30), std::pair(1100UL, 1100UL));
}

TEST(CertainSum, IsNeverAboveTheTruthAndExactIfOnePartMoves) {
  Bounds sum = CertainSum({10, 10}, {2, 50});
  EXPECT_EQ(sum.most, 60U);
  sum = CertainSum(sum, {1, 30});  // Perhaps at its highest while the other was at its lowest.
  EXPECT_EQ(sum.least, 13U);
  EXPECT_EQ(sum.most, 61U);
}

}  // namespace
}  // namespace ttmem
