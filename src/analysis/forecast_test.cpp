#include "analysis/forecast.h"

#include <gtest/gtest.h>

#include <functional>

namespace ttmem {
namespace {

constexpr Bytes kMiB = 1 << 20, kCapacity = 12'000 * kMiB;
using Shape = std::function<int(int second)>;  // In MiB.

Series Sampled(const Shape& shape, int until) {
  Series series;
  for (int second = 0; second <= until; ++second) series.low.push_back(shape(second) * kMiB);
  series.high = series.low;
  return series;
}

std::optional<Forecast> At(const Shape& shape, int second) {
  return ForecastExhaustion(Sampled(shape, second), kSecond, kCapacity);
}

void ExpectWarnedFrom(int first, const Shape& shape) {
  int failure = 0;
  while (shape(failure) * kMiB <= kCapacity) ++failure;
  ASSERT_LT(first, failure - 30);
  for (int second = first; second <= failure - 30; ++second) {
    const auto forecast = At(shape, second);
    ASSERT_TRUE(forecast) << "at " << second;
    ASSERT_NEAR(forecast->exhausted_in_seconds, failure - second, 0.2 * (failure - second))
        << "at " << second;
  }
}

void ExpectQuietFrom(int first, const Shape& shape) {
  for (int second = first; second < 500; ++second) ASSERT_FALSE(At(shape, second)) << "at " << second;
}

TEST(Forecast, SteadyLeak) {
  ExpectWarnedFrom(14, [](int t) { return 200 * t; });
}

TEST(Forecast, LeakAfterWeights) {
  ExpectWarnedFrom(22, [](int t) { return 1000 * std::min(t, 6) + 50 * t; });
}

TEST(Forecast, LeakThatBeginsLate) {
  ExpectWarnedFrom(320, [](int t) { return 4000 + 100 * std::max(t - 300, 0); });
}

// Memory is full at second 300, and the stair of second 310 is the first that does not fit.
TEST(Forecast, LeakInStairsIsForecastToWhenItIsFull) {
  for (int second = 75; second < 300; ++second) {
    const auto forecast = At([](int t) { return 400 * (t / 10); }, second);
    ASSERT_NEAR(forecast.value_or(Forecast()).exhausted_in_seconds, 300 - second, 0.5) << "at " << second;
  }
}

TEST(Forecast, LeakUnderASawtoothRunsOutAtACrest) {
  ExpectWarnedFrom(50, [](int t) { return 40 * t + 1000 * (t % 5); });
}

TEST(Forecast, LeakBelowAnEarlierSpike) {
  ExpectWarnedFrom(25, [](int t) { return t == 3 ? 11'900 : 100 * t; });
}

TEST(Forecast, WeightsThatAreLoadedAndHeld) {
  for (const int seconds : {1, 5, 10}) {
    ExpectQuietFrom(0, [=](int t) { return 11'000 * std::min(t, seconds) / seconds; });
  }
}

TEST(Forecast, IsWithdrawnWhenALongLoadEnds) {
  ExpectQuietFrom(103, [](int t) { return 100 * std::min(t, 100); });
}

TEST(Forecast, SteadySawtooth) {
  for (const int period : {2, 3, 7, 13}) {
    ExpectQuietFrom(0, [=](int t) { return 2000 + 9000 * (t % period) / period; });
  }
}

TEST(Forecast, SlowSawtoothOnceItsFirstToothHasFallen) {
  for (const int period : {20, 45, 120}) {
    ExpectQuietFrom(period, [=](int t) { return 2000 + 9000 * (t % period) / period; });
  }
}

TEST(Forecast, NothingKnown) { EXPECT_FALSE(ForecastExhaustion({}, kSecond, kCapacity)); }

TEST(Climbs, TellsALeakFromASawtoothThatSamplesMistake) {
  Job job;
  job.pools.emplace_back();
  job.timeline = {.step = kSecond, .pools = {{.low = {1, 1, 1, 1}, .high = {9, 9, 9, 9}}}};
  EXPECT_FALSE(Climbs(job, Kind::kDram, 15 * kSecond));
  job.timeline.pools[0].low = {1, 2, 3, 4};
  EXPECT_TRUE(Climbs(job, Kind::kDram, 15 * kSecond));
  EXPECT_FALSE(Climbs(job, Kind::kL1, 15 * kSecond));
}

}  // namespace
}  // namespace ttmem
