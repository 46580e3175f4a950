#include "analysis/forecast.h"

#include <algorithm>
#include <span>

namespace ttmem {
namespace {

// A window is cut into parts, and the lowest point of each is its trough.
constexpr size_t kParts = 5, kShortestPart = 3;
// Growth is steady if no part rises more than this many times faster or slower than the average.
constexpr double kUnevenness = 2;

using Steps = std::span<const Bytes>;

struct Trend {
  double bytes_per_step = 0;
  size_t part = 0;  // In steps.
};

Bytes Lowest(Steps steps) { return *std::min_element(steps.begin(), steps.end()); }
Bytes Highest(Steps steps) { return *std::max_element(steps.begin(), steps.end()); }

// False once the wait for a new crest is far longer than any before it: what was being loaded is now held.
bool StillRising(Steps high) {
  size_t last_crest = 0, longest_wait = 0;
  for (size_t i = 1; i < high.size(); ++i) {
    if (high[i] <= high[last_crest]) continue;
    longest_wait = std::max(longest_wait, i - last_crest);
    last_crest = i;
  }
  return high.size() - 1 - last_crest <= 2 * longest_wait;
}

// In bytes for each step. It is the median of the slopes between all pairs of troughs (Theil-Sen).
std::optional<double> SteadySlope(Steps low) {
  const size_t part = low.size() / kParts;
  std::array<double, kParts> times{}, troughs{};
  for (size_t i = 0; i < kParts; ++i) {
    const Steps steps = low.subspan(i * part, part);
    const auto latest_lowest = std::min_element(steps.rbegin(), steps.rend());
    times[i] = static_cast<double>(&*latest_lowest - low.data());
    troughs[i] = static_cast<double>(*latest_lowest);
    if (i > 0 && troughs[i] <= troughs[i - 1]) return std::nullopt;
  }
  const double average = (troughs.back() - troughs.front()) / (kParts - 1);
  std::vector<double> slopes;
  for (size_t i = 1; i < kParts; ++i) {
    const double rise = troughs[i] - troughs[i - 1];
    if (rise > average * kUnevenness || rise < average / kUnevenness) return std::nullopt;
    for (size_t j = 0; j < i; ++j) slopes.push_back((troughs[i] - troughs[j]) / (times[i] - times[j]));
  }
  std::sort(slopes.begin(), slopes.end());
  return slopes[slopes.size() / 2];
}

// That of the longest window which ends at the last step and has one.
std::optional<Trend> FindTrend(Steps low, Steps high) {
  for (size_t part = low.size() / kParts; part >= kShortestPart; part = part * 3 / 4) {
    const std::optional<double> slope = SteadySlope(low.last(part * kParts));
    if (slope && StillRising(high.last(part * kParts))) return Trend{*slope, part};
  }
  return std::nullopt;
}

// Whether use climbed about this high before, just as gradually, and came down again: a slow sawtooth.
bool Retraces(Steps low, Steps high, const Trend& trend) {
  const size_t start = low.size() - trend.part * kParts;
  if (start == 0) return false;
  const auto crest = std::max_element(high.begin(), high.begin() + static_cast<ptrdiff_t>(start));
  const auto end = static_cast<size_t>(crest - high.begin());
  // Samples can miss the very top of a tooth.
  const bool as_high =
      static_cast<double>(*crest) + 2 * trend.bytes_per_step >= static_cast<double>(high.back());
  return as_high && FindTrend(low.first(end), high.first(end));
}

}  // namespace

std::optional<Forecast> ForecastExhaustion(const Series& used, Nanos step, Bytes capacity) {
  const std::optional<Trend> trend = FindTrend(used.low, used.high);
  if (!trend || Retraces(used.low, used.high, *trend)) return std::nullopt;

  // It is a crest that will not fit, so the recent ones are carried forward along the trend.
  double crest = 0;
  for (size_t age = 0; age < 2 * trend->part; ++age) {
    const auto then = static_cast<double>(used.high[used.high.size() - 1 - age]);
    crest = std::max(crest, then + trend->bytes_per_step * static_cast<double>(age));
  }
  const double rate = trend->bytes_per_step / Seconds(step);
  return Forecast{.exhausted_in_seconds = std::max(static_cast<double>(capacity) - crest, 0.0) / rate,
                  .bytes_per_second = rate,
                  .span = step * static_cast<Nanos>(trend->part * kParts)};
}

bool Climbs(const Job& job, Kind kind, Nanos span) {
  const Timeline& timeline = job.timeline;
  return std::any_of(timeline.pools.begin(), timeline.pools.end(), [&](const Series& series) {
    if (job.pools[series.pool].kind != kind || series.low.size() < 2 || timeline.step <= 0) return false;
    const size_t half = std::clamp<size_t>(span / timeline.step / 2, 1, series.low.size() / 2);
    const Steps low = Steps(series.low).last(2 * half), high = Steps(series.high).last(2 * half);
    return Lowest(low.last(half)) > Lowest(low.first(half)) ||
           Highest(high.last(half)) > Highest(high.first(half));
  });
}

}  // namespace ttmem
