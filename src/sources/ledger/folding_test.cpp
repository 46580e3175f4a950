#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "sources/ledger/job_follower.h"
#include "sources/ledger/pace.h"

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

TEST(Swing, OfASumIsNeverAboveTheTruthAndExactIfOnePartMoves) {
  Swing sum = {10, 10};
  sum.Add({2, 50});
  EXPECT_EQ(sum.high, 60U);
  sum.Add({1, 30});  // Perhaps at its highest while the other was at its lowest.
  EXPECT_EQ(sum.low, 13U);
  EXPECT_EQ(sum.high, 61U);
}

TEST(UsedRanges, EqualsBruteForce) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    UsedRanges ranges;
    std::array<bool, 80> used{};
    for (int step = 0; step < 200; ++step) {
      const Bytes address = random() % 70, size = random() % 10, base = random() % 8,
                  capacity = random() % 72;
      const bool marks = random() % 2 == 0;
      ranges.Mark(address, size, marks);
      std::fill_n(used.begin() + address, size, marks);
      Bytes largest = 0, run = 0;
      for (Bytes at = base; at < base + capacity; ++at)
        largest = std::max(largest, run = used[at] ? 0 : run + 1);
      ASSERT_EQ(ranges.LargestFree(base, capacity), largest) << seed;
      size_t count = 0;
      for (size_t at = 0; at < used.size(); ++at) count += used[at] && (at == 0 || !used[at - 1]);
      ASSERT_EQ(ranges.size(), count) << seed;
    }
  }
}

TEST(PollPace, QuickensAsARingFillsAndSlowsAtRest) {
  PollPace pace(/*cautious=*/false);
  Nanos now = 100 * kSecond;
  const auto settle = [&](double rings_a_second, bool thrifty) {
    Nanos interval = kMillisecond;
    for (int i = 0; i < 40; ++i)
      interval = pace.Next(now += interval, rings_a_second * Seconds(interval), thrifty);
    return Seconds(interval);
  };
  EXPECT_NEAR(settle(5, true), 0.02, 1e-6);
  EXPECT_NEAR(settle(0.1, false), 0.1, 1e-6);
  EXPECT_NEAR(settle(0, true), 0.15, 1e-6);
  now += 10 * kSecond;
  EXPECT_NEAR(settle(0, true), 0.4, 1e-6);
  EXPECT_NEAR(settle(0, false), 0.1, 1e-6);
  EXPECT_NEAR(settle(0.1, true), 0.15, 1e-6);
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
