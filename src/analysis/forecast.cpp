#include "analysis/forecast.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace ttmem {
namespace {

// A window is cut into parts, and the lowest point of each is its trough.
constexpr size_t kParts = 5, kShortestPart = 3;
// Growth is steady if no part rises more than this many times faster or slower than the average.
constexpr double kUnevenness = 2;
constexpr size_t kFewestStairs = 3;
constexpr double kStairPlay = 0.25;
// The latest warning that leaves 30 s after a rule's usual hold, if the estimate is a fifth too long.
constexpr double kLastCallSeconds = 45;
constexpr double kFullerThanAnyLoad = 0.95;

using Steps = std::span<const Bytes>;

struct Trend {
  double bytes_per_step = 0;
  size_t part = 0;  // In steps.
};

Bytes Lowest(Steps steps) { return *std::min_element(steps.begin(), steps.end()); }

// False once the wait for a new high is far longer than any before it: what was being loaded is now held.
bool StillRising(Steps high) {
  size_t last_top = 0, longest_wait = 0;
  for (size_t i = 1; i < high.size(); ++i) {
    if (high[i] <= high[last_top]) continue;
    longest_wait = std::max(longest_wait, i - last_top);
    last_top = i;
  }
  return high.size() - 1 - last_top <= 2 * longest_wait;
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
  const auto top = std::max_element(high.begin(), high.begin() + static_cast<ptrdiff_t>(start));
  const auto end = static_cast<size_t>(top - high.begin());
  // Samples can miss the very top of a tooth.
  const bool as_high =
      static_cast<double>(*top) + 2 * trend.bytes_per_step >= static_cast<double>(high.back());
  return as_high && FindTrend(low.first(end), high.first(end));
}

// A new high, and the step in which it was reached.
struct Stair {
  size_t step = 0;
  Bytes top = 0, rise = 0;
};

// New highs in successive steps make one stair, since a sample may fall in the middle of it.
std::vector<Stair> FindStairs(Steps high) {
  std::vector<Stair> stairs;
  for (size_t i = 1, top = 0; i < high.size(); ++i) {
    if (high[i] <= high[top]) continue;
    if (stairs.empty() || stairs.back().step + 1 < i) stairs.emplace_back();
    stairs.back() = {.step = i, .top = high[i], .rise = stairs.back().rise + high[i] - high[top]};
    top = i;
  }
  return stairs;
}

bool Alike(double a, double b, double slack) {
  return std::abs(a - b) <= std::max(a, b) * kStairPlay + slack;
}

// How many of the last stairs have about the same rise and the same wait, each with a higher trough after it.
size_t EvenStairs(const std::vector<Stair>& stairs, Steps low) {
  const auto wait = [&](size_t i) { return static_cast<double>(stairs[i].step - stairs[i - 1].step); };
  const auto trough_after = [&](size_t i) {
    const size_t end = i + 1 < stairs.size() ? stairs[i + 1].step : low.size();
    const size_t begin = std::min(stairs[i].step + 1, end - 1);
    return begin + 1 == low.size() ? stairs[i].top : Lowest(low.subspan(begin, end - begin));
  };
  const size_t last = stairs.size() - 1;
  size_t first = last;
  while (first > 0 && Alike(wait(first), wait(last), 1) && trough_after(first - 1) < trough_after(first) &&
         Alike(static_cast<double>(stairs[first - 1].rise), static_cast<double>(stairs[last].rise), 0)) {
    --first;
  }
  return last - first + 1;
}

// A job that grows in large stairs fails at the first that does not fit, which may be long after a line
// through them meets the capacity.
std::optional<Forecast> ByStairs(Steps low, Steps high, Nanos step, Bytes capacity) {
  const std::vector<Stair> stairs = FindStairs(high);
  const size_t count = stairs.size() < kFewestStairs ? 0 : EvenStairs(stairs, low);
  if (count < kFewestStairs) return std::nullopt;
  const Stair &first = stairs[stairs.size() - count], &last = stairs.back();
  const double wait = static_cast<double>(last.step - first.step) / static_cast<double>(count - 1);
  const double span = wait * static_cast<double>(count);
  const auto waited = static_cast<double>(low.size() - 1 - last.step);
  if (wait < kShortestPart || span < kParts * kShortestPart || waited > 2 * wait) return std::nullopt;

  const Bytes rise = (last.top - first.top) / (count - 1);
  const Bytes fitting = (capacity - std::min(capacity, last.top)) / rise;
  const double steps_left = static_cast<double>(fitting) * wait + std::max(wait - waited, 0.0);
  return Forecast{.exhausted_in_seconds = steps_left * Seconds(step),
                  .span = step * static_cast<Nanos>(span)};
}

std::optional<Forecast> BySlope(Steps low, Steps high, Nanos step, Bytes capacity) {
  const std::optional<Trend> trend = FindTrend(low, high);
  if (!trend || Retraces(low, high, *trend)) return std::nullopt;

  // It is a high that will not fit, so the recent ones are carried forward along the trend.
  double top = 0;
  for (size_t age = 0; age < 2 * trend->part; ++age) {
    const auto then = static_cast<double>(high[high.size() - 1 - age]);
    top = std::max(top, then + trend->bytes_per_step * static_cast<double>(age));
  }
  const double steps_left = std::max(static_cast<double>(capacity) - top, 0.0) / trend->bytes_per_step;
  return Forecast{.exhausted_in_seconds = steps_left * Seconds(step),
                  .span = step * static_cast<Nanos>(trend->part * kParts)};
}

std::optional<Forecast> Extrapolate(Steps low, Steps high, Nanos step, Bytes capacity) {
  if (low.empty()) return std::nullopt;
  if (const auto forecast = ByStairs(low, high, step, capacity)) return forecast;
  const size_t settled = low.size() - 1;  // The last step may have seen only part of a stair.
  if (const auto forecast = ByStairs(low.first(settled), high.first(settled), step, capacity))
    return forecast;
  return BySlope(low, high, step, capacity);
}

}  // namespace

std::optional<Forecast> ForecastExhaustion(const Series& used, Nanos step, Bytes capacity,
                                           const CauseOfTrend& judge) {
  const std::optional<Forecast> forecast = Extrapolate(used.low, used.high, step, capacity);
  const GrowthCause cause = forecast ? judge(forecast->span) : GrowthCause::kNone;
  if (cause == GrowthCause::kNone) return std::nullopt;
  if (cause == GrowthCause::kLeak) return forecast;
  // A leak that follows a load must not have to wait until the load has left the window.
  for (auto steps = static_cast<size_t>(forecast->span / step / 2); cause == GrowthCause::kLoad && steps > 0;
       steps /= 2) {
    const auto recent =
        Extrapolate(Steps(used.low).last(steps), Steps(used.high).last(steps), step, capacity);
    if (recent && judge(recent->span) == GrowthCause::kLeak) return recent;
  }
  const bool last_call = cause == GrowthCause::kUnclear && forecast->exhausted_in_seconds <= kLastCallSeconds;
  const double fullness = static_cast<double>(used.low.back()) / static_cast<double>(capacity);
  return last_call || fullness >= kFullerThanAnyLoad ? forecast : std::nullopt;
}

}  // namespace ttmem
