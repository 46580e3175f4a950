#include "model/timeline_builder.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace ttmem {
namespace {

TEST(TimelineBuilder, KeepsEachStepsLevelsAsItJoinsThem) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    TimelineBuilder builder(0);
    std::map<Nanos, Bytes> totals;  // After each event.
    std::array<std::vector<Bytes>, 5> live;
    Bytes total = 0;
    for (Nanos time = 0; totals.size() < 20'000;) {
      time += 1 + random() % (random() % 1000 == 0 ? 10 * kSecond : kMillisecond);
      const FactsId facts = random() % live.size();
      if (!live[facts].empty() && random() % 2 == 0) {
        builder.Free(time, 0, facts, live[facts].back());
        total -= live[facts].back();
        live[facts].pop_back();
      } else {
        total += live[facts].emplace_back(1 + random() % 100);
        builder.Allocate(time, 0, facts, live[facts].back());
      }
      totals[time] = total;
    }

    const Timeline timeline = builder.Build();
    EXPECT_LE(timeline.steps.size(), 2 * Timeline::kMostIntervals);
    Bytes before = 0;
    auto event = totals.begin();
    for (const Step& step : timeline.steps) {
      EXPECT_EQ(step.first / timeline.interval, step.last / timeline.interval);
      Movement truth{.before = before, .after = before, .low = before, .high = before};
      for (; event != totals.end() && event->first <= step.last; ++event) {
        truth = {0,
                 0,
                 before,
                 event->second,
                 std::min(truth.low, event->second),
                 std::max(truth.high, event->second)};
      }
      const Movement& pool = step.pools.at(0);
      ASSERT_EQ(std::tie(pool.before, pool.after, pool.low, pool.high),
                std::tie(truth.before, truth.after, truth.low, truth.high))
          << seed;
      for (const Movement& site : step.sites) before += site.after - site.before;
      ASSERT_EQ(before, pool.after) << seed;
    }
    EXPECT_EQ(before, total);
  }
}

TEST(TimelineBuilder, AGapMakesNoFalseTrough) {
  TimelineBuilder builder(0);
  builder.Allocate(0, 0, 1, 100);
  builder.Allocate(0, 0, 2, 7);
  builder.Restate(kSecond, {{0, 1, 2, 130}});
  const Movement pool = builder.Build().steps.back().pools.at(0);
  EXPECT_EQ(std::tie(pool.low, pool.after), std::tuple(107U, 130U));
  EXPECT_EQ(builder.Now(0, 1).count, 2U);
  EXPECT_EQ(builder.Now(0, 2).bytes, 0U);
}

TEST(TimelineBuilder, SitesThatComeAndGoTakeBoundedRoom) {
  TimelineBuilder builder(0);
  for (FactsId facts = 1; facts <= 200'000; ++facts) {
    builder.Allocate(facts, 0, facts, 64);
    builder.Free(facts, 0, facts, 64);
  }
  size_t movements = 0;
  for (const Step& step : builder.Build().steps) movements += step.sites.size();
  EXPECT_LT(movements, 20'000U);
}

}  // namespace
}  // namespace ttmem
