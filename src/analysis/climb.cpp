#include "analysis/climb.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

namespace ttmem {
namespace {

constexpr std::array<std::string_view, 9> kLoaderWords = {
    "load", "loading", "loader", "weight", "weights", "pretrained", "checkpoint", "parameters", "init"};
// Converting a weight from 32 to 8 bits takes a temporary this many times its size. A model at work needs
// more.
constexpr Bytes kLargestConversion = 4;
constexpr size_t kFewestFalls = 2;  // What is freed once is no sign of a loop.

using Steps = std::span<const Bytes>;

// Whether one of the words of a name, such as load_layer or LoadLayer, is a loader's.
bool IsLoaderName(std::string_view name) {
  std::string word;
  for (size_t i = 0; i <= name.size(); ++i) {
    const int letter = i < name.size() ? static_cast<unsigned char>(name[i]) : ' ';
    const bool after_small = i > 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0;
    if (std::isalpha(letter) == 0 || (std::isupper(letter) != 0 && after_small)) {
      if (std::find(kLoaderWords.begin(), kLoaderWords.end(), word) != kLoaderWords.end()) return true;
      word.clear();
    }
    if (std::isalpha(letter) != 0) word += static_cast<char>(std::tolower(letter));
  }
  return false;
}

// The runtime's frames say nothing: all of a job may run inside the interpreter's own loader.
bool IsLoader(const Site& site) {
  return IsLoaderName(site.scope) ||
         std::any_of(site.frames.begin(), site.frames.end(), [](const Frame& frame) {
           return !frame.runtime && !frame.file.starts_with("<frozen") && IsLoaderName(frame.function);
         });
}

// The most that was given back from one step to the next, if that happened repeatedly in [begin, end).
Bytes Swing(const Series& site, size_t begin, size_t end) {
  Bytes swing = 0;
  size_t falls = 0;
  for (size_t i = begin; i < end && i + 1 < site.low.size(); ++i) {
    if (site.high[i] <= site.low[i + 1]) continue;
    swing = std::max(swing, site.high[i] - site.low[i + 1]);
    ++falls;
  }
  return falls >= kFewestFalls ? swing : 0;
}

bool Rises(const Series& pool, size_t half) {
  const Steps low = Steps(pool.low).last(2 * half), high = Steps(pool.high).last(2 * half);
  const auto lowest = [](Steps steps) { return *std::min_element(steps.begin(), steps.end()); };
  const auto highest = [](Steps steps) { return *std::max_element(steps.begin(), steps.end()); };
  return lowest(low.last(half)) > lowest(low.first(half)) ||
         highest(high.last(half)) > highest(high.first(half));
}

// Whether it rose in each third of a time that is longer than any load.
bool OutlastsAnyLoad(const Series& pool, Nanos step, Nanos span) {
  const auto third = static_cast<size_t>(std::max<Nanos>(std::max(span, kLongestLoad) / 3 / step, 1));
  if (pool.low.size() <= 3 * third) return false;
  const auto ago = [&](size_t thirds) { return pool.low[pool.low.size() - 1 - thirds * third]; };
  return ago(0) > ago(1) && ago(1) > ago(2) && ago(2) > ago(3);
}

// What the sites of a job did in a window of its timeline.
struct Activity {
  Bytes kept = 0, kept_by_loaders = 0;
  Bytes stride = 0;  // One buffer of each site that keeps them.
  // The temporaries of all other sites but loaders: on both sides of the window's middle, and ever before it.
  // The window's ends may hold the work that comes before or after a load.
  Bytes work = 0, work_ever = 0;
};

Activity Survey(const Job& job, Kind kind, size_t begin, size_t middle) {
  std::map<std::pair<PoolId, SiteId>, Bytes> largest;
  for (const Buffer& buffer : job.buffers) {
    Bytes& bytes = largest[{buffer.pool, buffer.site}];
    bytes = std::max(bytes, job.UsedBytes(buffer));
  }
  Activity activity;
  for (const Series& site : job.timeline.sites) {
    const bool loader = IsLoader(job.sites[site.site]);
    const Bytes rise = site.low.back() - std::min(site.low.back(), site.low[begin]);
    if (rise > 2 * Swing(site, begin, site.low.size())) {
      if (job.pools[site.pool].kind != kind) continue;
      activity.kept += rise;
      if (loader) activity.kept_by_loaders += rise;
      activity.stride += largest[{site.pool, site.site}];
    } else if (!loader) {
      const size_t quarter = (middle - begin + 1) / 2;
      activity.work += std::min(Swing(site, middle - quarter, middle), Swing(site, middle, middle + quarter));
      activity.work_ever += Swing(site, 0, middle);
    }
  }
  return activity;
}

}  // namespace

Climb JudgeClimb(const Job& job, Kind kind, Nanos span) {
  const Timeline& timeline = job.timeline;
  const size_t steps = timeline.pools.empty() ? 0 : timeline.pools.front().low.size();
  if (steps < 2 || timeline.step <= 0) return Climb::kNone;
  const size_t half = std::clamp<size_t>(span / timeline.step / 2, 1, steps / 2);
  bool rises = false;
  for (const Series& pool : timeline.pools) {
    if (job.pools[pool.pool].kind != kind || !Rises(pool, half)) continue;
    if (OutlastsAnyLoad(pool, timeline.step, span)) return Climb::kLeak;
    rises = true;
  }
  if (!rises) return Climb::kNone;

  const Activity activity = Survey(job, kind, steps - 2 * half, steps - half);
  const Bytes conversions = kLargestConversion * activity.stride;
  if (activity.work > conversions) return Climb::kLeak;
  if (activity.kept_by_loaders > activity.kept / 2) return Climb::kLoad;
  return activity.work_ever > conversions ? Climb::kLeak : Climb::kUnclear;
}

}  // namespace ttmem
