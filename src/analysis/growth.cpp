#include "analysis/growth.h"

#include <algorithm>

namespace ttmem {
namespace {

constexpr size_t kFewestRises = 5;
constexpr Nanos kShortestGrowth = 250 * kMillisecond;  // Anything quicker is one burst of allocations.
constexpr size_t kParts = 4;

// For each step up to `last`, the bytes that were never given back before `last`.
std::vector<Bytes> Floor(const Series& site, size_t last) {
  std::vector<Bytes> floor(site.low.data(), site.low.data() + last + 1);
  for (size_t i = last; i > 0; --i) floor[i - 1] = std::min(floor[i - 1], floor[i]);
  return floor;
}

Bytes Highest(const Series& site, size_t begin, size_t end) {
  return begin < end ? *std::max_element(site.high.data() + begin, site.high.data() + end) : 0;
}

Growth Measure(const Series& site, const std::vector<Bytes>& floor, const std::vector<size_t>& rises,
               Nanos step) {
  const size_t first = rises.front(), last = floor.size() - 1;
  Growth growth{.bytes = floor[last], .smallest_rise = floor[last]};
  for (const size_t i : rises) growth.smallest_rise = std::min(growth.smallest_rise, floor[i] - floor[i - 1]);
  growth.bytes_per_second =
      static_cast<double>(floor[last] - floor[first]) / (Seconds(step) * static_cast<double>(last - first));
  // What came in the step of the clean-up shows only in the highs, which also hold the site's temporaries.
  const Bytes temporaries = site.high[last - 1] - std::min(site.high[last - 1], floor[last]);
  const Bytes highest = Highest(site, last, site.high.size());
  growth.bytes = std::max(growth.bytes, highest - std::min(highest, temporaries));
  return growth;
}

}  // namespace

GrowthDetector::GrowthDetector(const Series& pool, Nanos step) : step_(step), work_(pool.low.size()) {
  for (size_t i = 1; i < work_.size(); ++i) {
    const bool churned = pool.high[i] > pool.low[i] && pool.low[i] >= pool.low[i - 1];
    const bool worked = churned || pool.high[i] > pool.high[i - 1];
    work_[i] = work_[i - 1] + (worked ? 1 : 0);
    if (worked) last_work_ = i;
  }
}

// In each quarter of the work between two steps.
bool GrowthDetector::RisesThroughout(const Steps& rises, size_t begin, size_t end) const {
  std::array<bool, kParts> rose{};
  for (const size_t i : rises)
    rose[(work_[i] - work_[begin]) * kParts / (work_[end] - work_[begin] + 1)] = true;
  return std::find(rose.begin(), rose.end(), false) == rose.end();
}

bool GrowthDetector::RisesToTheEnd(const Steps& rises, size_t held_until) const {
  // The last rise may be no more than a temporary that was live at the end, so it sets no pace.
  const size_t sure = rises.size() - 2;
  size_t longest_wait = 1;
  for (size_t i = 1; i <= sure; ++i)
    longest_wait = std::max(longest_wait, work_[rises[i]] - work_[rises[i - 1]]);
  const size_t work_since = work_.back() - work_[rises[sure]];
  const size_t work_during = work_[rises[sure]] - work_[rises.front()];
  if (work_since > std::max(3 * longest_wait + 2, work_during / 20)) return false;

  // By the clock too: a timeline drawn from buffers' ages shows little work, and an idle job none.
  const size_t duration = rises.back() - rises.front();
  return last_work_ <= rises.back() + duration / 3 && held_until <= rises.back() + duration * 3 / 4;
}

std::optional<Growth> GrowthDetector::Detect(const Series& site) const {
  if (site.low.empty()) return std::nullopt;
  // After its last rise a site is level or being freed, which must not hide what came before.
  size_t last = site.low.size() - 1;
  while (last > 0 && site.low[last] <= site.low[last - 1]) --last;
  if (last == 0) return std::nullopt;
  size_t held_until = last;
  while (held_until + 1 < site.low.size() && site.low[held_until + 1] == site.low[last]) ++held_until;
  size_t born = 0;
  while (born < last && site.high[born] == 0) ++born;

  const std::vector<Bytes> floor = Floor(site, last);
  // Over its whole life, or else in the last half or quarter if that took it higher than ever before.
  // The last tooth of a sawtooth does not.
  for (const size_t fraction : {1, 2, 4}) {
    const size_t begin = last - (last - born) / fraction;
    Steps rises;
    for (size_t i = begin + 1; i <= last; ++i) {
      if (floor[i] > floor[i - 1]) rises.push_back(i);
    }
    if (rises.size() < kFewestRises || floor[last] <= Highest(site, born, begin)) continue;
    if (Seconds(step_) * static_cast<double>(last - rises.front()) < Seconds(kShortestGrowth)) continue;
    if (RisesThroughout(rises, begin, last) && RisesToTheEnd(rises, held_until))
      return Measure(site, floor, rises, step_);
  }
  return std::nullopt;
}

}  // namespace ttmem
