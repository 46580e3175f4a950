#include "analysis/forecast.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "analysis/sample_job.h"
#include "model/timeline_builder.h"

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

GrowthCause Leaking(Nanos) { return GrowthCause::kLeak; }

std::optional<Forecast> At(const Shape& shape, int second) {
  return ForecastExhaustion(Sampled(shape, second), kSecond, kCapacity, Leaking);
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
TEST(Forecast, LeakInStairs) {
  ExpectWarnedFrom(30, [](int t) { return 400 * (t / 10); });
}

TEST(Forecast, LeakInLargeStairsRunsOutAtTheFirstThatDoesNotFit) {
  for (const int wait : {20, 37, 90}) {
    for (const int rise : {1000, 1500, 1999, 2000, 2400}) {
      SCOPED_TRACE(std::to_string(rise) + " MiB each " + std::to_string(wait) + " s");
      ExpectWarnedFrom(3 * wait, [=](int t) { return rise * (t / wait); });
    }
  }
}

TEST(Forecast, LeakInLargeStairsAfterWeightsAndUnderASawtooth) {
  ExpectWarnedFrom(100, [](int t) { return 500 * std::min(t, 6) + 1000 * (t / 30) + 700 * (t % 2); });
}

TEST(Forecast, IsWithdrawnWhenStairsEnd) {
  ExpectQuietFrom(145, [](int t) { return 1000 * std::min(t / 20, 5); });
}

TEST(Forecast, LeakUnderASawtoothRunsOutAtAPeak) {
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

TEST(Forecast, NothingKnown) { EXPECT_FALSE(ForecastExhaustion({}, kSecond, kCapacity, Leaking)); }

// Plays a job second by second, and keeps its timeline as a reader of its ledger would.
class Play {
 public:
  // A line in `function` that holds `held(t)` MiB, and `temporary` more for a moment in each second.
  struct Line {
    std::string function;
    Shape held;
    Shape temporary = [](int) { return 0; };
  };

  explicit Play(std::vector<Line> lines) : lines_(std::move(lines)) {
    for (const Line& line : lines_) AddSite(job_, {{.file = "model.py", .function = line.function}});
  }

  // The first second before `end` that shows a forecast.
  std::optional<int> FirstWarning(int end) {
    TimelineBuilder builder(0);
    Series total;
    for (int second = 0; second < end; ++second) {
      job_.as_of = second * kSecond;
      total.low.push_back(0);
      total.high.push_back(0);
      for (FactsId site = 1; site <= lines_.size(); ++site) {
        const Line& line = lines_[site - 1];
        const Bytes held = line.held(second) * kMiB, temporary = line.temporary(second) * kMiB;
        if (const Bytes more = held - builder.Now(0, site).bytes) builder.Allocate(job_.as_of, 0, site, more);
        if (temporary > 0) {
          builder.Allocate(job_.as_of, 0, site, temporary);
          builder.Free(job_.as_of, 0, site, temporary);
        }
        total.low.back() += held;
        total.high.back() += held + temporary;
      }
      const auto judge = [&](Nanos span) {
        job_.timeline = builder.Build();
        return GrowthJudge(job_).OfLatest(Kind::kDram, span);
      };
      if (ForecastExhaustion(total, kSecond, kCapacity, judge)) return second;
    }
    return std::nullopt;
  }

 private:
  std::vector<Line> lines_;
  Job job_ = SampleJob();
};

Shape Ramp(int from, int to, int mib) {
  return [=](int t) { return mib * (std::clamp(t, from, to) - from) / (to - from); };
}

Shape During(int from, int to, int mib) {
  return [=](int t) { return t >= from && t < to ? mib : 0; };
}

Play::Line Working(int from, int to, int mib = 500) {
  return {"forward", During(0, 0, 0), During(from, to, mib)};
}

TEST(LoadOrLeak, ALoaderMayTakeMinutesAndFillTheChip) {
  for (const char* name : {"load_weights", "Attention.__init__", "from_pretrained", "llama::LoadLayer"}) {
    for (const int seconds : {20, 60, 400}) {
      Play play({{name, Ramp(0, seconds, 11'000), During(0, seconds, 300)}, Working(seconds, 500)});
      EXPECT_EQ(play.FirstWarning(500), std::nullopt) << name << " for " << seconds << " s";
    }
  }
}

TEST(LoadOrLeak, ALoadByAnotherNameThatConvertsEachWeight) {
  Play play({{"main", Ramp(0, 300, 9000)}, Working(0, 300, 50), Working(300, 500)});
  EXPECT_EQ(play.FirstWarning(500), std::nullopt);
}

TEST(LoadOrLeak, ASecondModelAfterTheFirstHasWorked) {
  Play play({{"load", Ramp(0, 20, 2000)}, Working(20, 60), {"load", Ramp(60, 200, 8000)}});
  EXPECT_EQ(play.FirstWarning(300), std::nullopt);
}

TEST(LoadOrLeak, ALeakBesideWorkIsShownAtOnceWhateverItsName) {
  for (const char* name : {"decode", "Request.__init__", "load_batch"}) {
    EXPECT_EQ(Play({{name, Ramp(0, 1000, 10'000)}, Working(0, 1000)}).FirstWarning(1000), 14) << name;
  }
}

TEST(LoadOrLeak, ALeakAfterALoad) {
  Play play({{"load", Ramp(0, 100, 6000)}, {"decode", Ramp(100, 700, 6000)}, Working(100, 700)});
  EXPECT_NEAR(play.FirstWarning(700).value_or(0), 115, 5);
}

TEST(LoadOrLeak, ALeakThatFreesNothingInAJobThatHasWorked) {
  EXPECT_NEAR(Play({Working(0, 50), {"main", Ramp(50, 650, 12'000)}}).FirstWarning(650).value_or(0), 65, 5);
}

TEST(LoadOrLeak, ALeakThatNeverFreedAnythingIsShownInItsLast45Seconds) {
  for (const char* name : {"main", "run_workload", "upload", "initial_state"}) {
    EXPECT_NEAR(Play({{name, Ramp(0, 300, 12'000)}}).FirstWarning(300).value_or(0), 255, 1) << name;
  }
}

TEST(LoadOrLeak, ALoaderThatDoesNotStop) {
  EXPECT_NEAR(Play({{"load", Ramp(0, 1000, 12'000)}}).FirstWarning(1000).value_or(0), 950, 1);
  EXPECT_NEAR(Play({{"load", Ramp(0, 12'000, 12'000)}}).FirstWarning(2000).value_or(0), 1800, 1);
}

TEST(LoadOrLeak, ALeakInAJobThatRunsWhollyUnderALoadersName) {
  const Play::Line work{"load_and_serve", During(0, 0, 0), During(0, 1000, 500)};
  EXPECT_EQ(Play({{"load_and_serve", Ramp(0, 1000, 10'000)}, work}).FirstWarning(1000), 14);
}

TEST(LoadOrLeak, TellsALeakFromASawtoothThatSamplesMistake) {
  for (const Bytes kept : {0, 1}) {
    Job job = SampleJob();
    TimelineBuilder builder(0);
    for (job.as_of = 0; job.as_of < 20 * kSecond; job.as_of += kSecond) {
      builder.Allocate(job.as_of, 0, 0, 9);
      builder.Free(job.as_of, 0, 0, 9 - kept);
    }
    job.timeline = builder.Build();
    EXPECT_EQ(GrowthJudge(job).OfLatest(Kind::kDram, 15 * kSecond) != GrowthCause::kNone, kept > 0);
    EXPECT_EQ(GrowthJudge(job).OfLatest(Kind::kL1, 15 * kSecond), GrowthCause::kNone);
  }
}

}  // namespace
}  // namespace ttmem
