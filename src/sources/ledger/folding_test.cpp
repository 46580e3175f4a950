#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "sources/ledger/job_follower.h"

namespace ttmem {
namespace {

TEST(PeakOfSum, EqualsBruteForce) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::array<std::vector<Event>, 3> events;
    std::array<PoolTrace, 3> pools;
    Bytes total = 0;
    for (size_t i = 0; i < pools.size(); ++i) {
      const Bytes before = random() % 10 * 4;
      pools[i] = {.banks = 4, .before = before, .highest = before, .used = before, .events = &events[i]};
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
    EXPECT_EQ(PeakOfSum({pools.data(), &pools[1], &pools[2]}, 0), peak) << seed;
  }
}

TEST(TimelineBuilder, KeepsEachStepsExtremesAsItCoarsens) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    TimelineBuilder builder(0);
    std::vector<std::pair<Nanos, Bytes>> levels;
    Nanos time = 0;
    int64_t level = 0;
    for (int i = 0; i < 2000; ++i) {
      time += static_cast<Nanos>(random() % 50 == 0 ? random() % kSecond : random() % kMillisecond);
      const int64_t change = std::max<int64_t>(static_cast<int64_t>(random() % 200) - 99, -level);
      builder.Change(time, 0, 1, change);
      levels.emplace_back(time, level += change);
    }
    const Timeline timeline = builder.Build(time);
    const Series& series = timeline.sites.at(0);
    ASSERT_LE(series.low.size(), TimelineBuilder::kMostSteps);
    auto next = levels.begin();
    Bytes now = 0;
    for (size_t step = 0; step < series.low.size(); ++step) {
      Bytes low = now, high = now;
      for (; next != levels.end() && next->first < static_cast<Nanos>(step + 1) * timeline.step; ++next) {
        now = next->second;
        low = std::min(low, now), high = std::max(high, now);
      }
      ASSERT_EQ(std::pair(series.low[step], series.high[step]), std::pair(low, high)) << seed << " " << step;
    }
    EXPECT_EQ(next, levels.end());
  }
}

TEST(TimelineBuilder, AGapMakesNoFalseTrough) {
  TimelineBuilder builder(0);
  builder.Change(0, 0, 1, 100);
  builder.Restate(kSecond, {{0, {1, 1, 60}}, {0, {1, 1, 60}}});
  const Series series = builder.Build(kSecond).pools.at(0);
  EXPECT_EQ(series.low.back(), 100U);
  EXPECT_EQ(series.high.back(), 120U);
}

}  // namespace
}  // namespace ttmem
