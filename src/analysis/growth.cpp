#include "analysis/growth.h"

#include <cctype>

namespace ttmem {
namespace {

constexpr size_t kFewestRises = 5, kParts = 4;
// To convert a weight, from 32 bits down to 4 at worst, takes fewer launches and frees than this, and
// temporaries of less than this many times its size. A model at work needs more.
constexpr int64_t kMostConversionSteps = 12, kLargestConversion = 20;
constexpr Nanos kShortestGrowth = 250 * kMillisecond;  // With no work, anything quicker is one burst.
constexpr Nanos kShortestRest = kSecond;

constexpr std::array<std::string_view, 9> kLoaderWords = {
    "load", "loading", "loader", "weight", "weights", "pretrained", "checkpoint", "parameters", "init"};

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

// Names decide only what work cannot: a load and a leak that come with none make the very same events. The
// runtime's frames say nothing, since all of a job may run inside the interpreter's own loader.
bool IsLoader(const Site& site) {
  return IsLoaderName(site.scope) ||
         std::any_of(site.frames.begin(), site.frames.end(), [](const Frame& frame) {
           return !frame.runtime && !frame.file.starts_with("<frozen") && IsLoaderName(frame.function);
         });
}

// Whether it rose in each third of a time that is longer than any load.
bool OutlastsAnyLoad(const Job& job, const Course& pool, Nanos span) {
  const Nanos third = std::max(span, kLongestLoad) / 3;
  const auto ago = [&](Nanos thirds) {
    const Nanos end = job.as_of + 1 - thirds * third;
    return Between(job, pool, end - job.timeline.interval, end).least;
  };
  return job.as_of - job.started >= 3 * third && ago(0) > ago(1) && ago(1) > ago(2) && ago(2) > ago(3);
}

}  // namespace

bool GrowthJudge::Doings::IsWork() const {
  return effort.work() > 1 &&
         (effort.work() / kMostConversionSteps >= std::max<uint64_t>(std::max<int64_t>(kept_count, 0), 1) ||
          static_cast<int64_t>(effort.freed_bytes / kLargestConversion) > kept_bytes);
}

// A weight comes from the host, so a load has an allocation with no launch for each buffer that it keeps.
bool GrowthJudge::Doings::Computes() const {
  return effort.launches > 0 && effort.launches + std::max<int64_t>(kept_count, 0) / 2 >= effort.allocations;
}

GrowthJudge::GrowthJudge(const Job& job) : job_(job), steps_(job.timeline.steps) {
  Bytes level = 0;
  for (const Step& step : steps_) {
    Doings sum = sums_.back();
    sum.effort = sum.effort + step.effort;
    Bytes low = level;  // A step may end while a temporary is live.
    for (const Movement& pool : step.pools) {
      sum.kept_count = static_cast<int64_t>(static_cast<uint64_t>(sum.kept_count) + pool.count_change);
      low += pool.low - pool.before;
      level += pool.after - pool.before;
    }
    sum.kept_bytes = static_cast<int64_t>(low);
    sums_.push_back(sum);
  }
}

GrowthJudge::Doings GrowthJudge::During(size_t first_step, size_t end_step) const {
  const Doings &from = sums_[first_step], &to = sums_[end_step];
  const auto change = [](uint64_t before, uint64_t after) { return static_cast<int64_t>(after - before); };
  return {to.effort - from.effort, change(from.kept_count, to.kept_count),
          change(from.kept_bytes, to.kept_bytes)};
}

size_t GrowthJudge::StepAt(Nanos time) const {
  return std::ranges::find_if(steps_, [&](const Step& step) { return step.last >= time; }) - steps_.begin();
}

// In each quarter of the effort from a step to the last rise.
bool GrowthJudge::RisesThroughout(const Rises& rises, size_t first_step) const {
  const uint64_t begin = sums_[first_step].effort.total(), length = EffortUpTo(rises.back().step) - begin;
  std::array<bool, kParts> rose{};
  for (const Rise& rise : rises)
    rose[std::min((EffortUpTo(rise.step) - begin) / (length / kParts + 1), kParts - 1)] = true;
  return std::ranges::count(rose, true) == kParts;
}

// Whether the job went on for no longer after them than it did between them. Work is counted on its own too:
// weights come with none, so the least of it afterwards shows that they were a load.
bool GrowthJudge::RisesToTheEnd(const Rises& rises) const {
  // The last rise may be no more than a temporary that was live at the end, so it sets no pace.
  const size_t sure = rises.size() - 2;
  return std::ranges::all_of(std::array{&Effort::total, &Effort::work}, [&](auto measure) {
    const auto between = [&](size_t step, size_t later) {
      return (During(step + 1, later + 1).effort.*measure)();
    };
    uint64_t longest_wait = 0;
    for (size_t i = 1; i <= sure; ++i)
      longest_wait = std::max(longest_wait, between(rises[i - 1].step, rises[i].step));
    const uint64_t during = between(rises.front().step, rises[sure].step);
    return between(rises[sure].step, steps_.size() - 1) <= std::max(3 * longest_wait + 2, during / 20);
  });
}

// By at least half as much.
bool GrowthJudge::PoolRises(PoolId pool, const Rise& from, const Rise& to) const {
  Bytes before = 0, after = 0;
  for (const Point& point : PoolCourse(job_, pool).points) {
    if (point.step <= from.step) before = point.after;
    if (point.step <= to.step) after = point.low;
  }
  return after >= before + (to.floor - from.floor) / 2;
}

Growth GrowthJudge::Explain(const Course& course, const Rises& rises) const {
  const Rise &first = rises.front(), &sure = rises[rises.size() - 2], &last = rises.back();
  const Nanos began = steps_[first.step].last, ended = steps_[last.step].last;
  const Nanos until_sure = std::max<Nanos>(steps_[sure.step].last - began, 1);
  Growth growth{.first_step = first.step,
                .kept_bytes = last.floor,
                .bytes_per_second = static_cast<double>(sure.floor - first.floor) / Seconds(until_sure)};

  // The ages of a queue's buffers look just like a leak that began lately, but a queue sets no new peak.
  const bool drawn = job_.timeline.drawn_until >= began;
  const bool lately = EffortUpTo(first.step) > sums_.back().effort.total() / 2;
  // Older buffers have no line, so in an attached job a full cache seems to fill anew.
  growth.may_replace = job_.attached && !PoolRises(course.pool, first, sure);
  growth.doubtful = growth.may_replace ||
                    (drawn && lately && job_.pools[course.pool].peak_time < ended - (ended - began) / 2);
  if (growth.doubtful) return growth;

  Doings doings = During(first.step + 1, sure.step + 1);
  doings.kept_bytes = std::max(doings.kept_bytes, static_cast<int64_t>(sure.floor - first.floor));
  if (!doings.IsWork() && IsLoader(job_.SiteOf(course.facts))) {
    growth.cause = ended - began >= kLongestLoad ? GrowthCause::kLeak : GrowthCause::kLoad;
  } else if (doings.IsWork() || doings.Computes()) {
    growth.cause = GrowthCause::kLeak;
  } else {
    // Only the clock is left to go by: a load comes in a burst, or is held level once it is done.
    const auto fall = std::ranges::find_if(course.points, [&](const Point& point) {
      return point.step >= last.step && point.after < last.floor;
    });
    const Nanos rest = (fall != course.points.end() ? steps_[fall->step].last : job_.as_of) - ended;
    const bool some_work = 2 * doings.effort.work() >= rises.size();
    const bool burst = ended - began < kShortestGrowth;
    const bool rests = rest > std::max((ended - began) / 4 * 3, burst ? kShortestRest : 0);
    growth.doubtful = rests && some_work;
    if (!rests && (some_work || !burst)) growth.cause = GrowthCause::kUnclear;
  }
  return growth;
}

Growth GrowthJudge::OfSites(const Course& course) const {
  if (course.points.size() < kFewestRises) return {};
  Rises floors;  // At first the levels: the low and the end of each step.
  for (const Point& point : course.points)
    floors.insert(floors.end(), {{point.step, point.low}, {point.step, point.after}});
  // After its last rise a site is level or being freed, which must not hide what came before.
  while (floors.size() > 1 && floors.back().floor <= floors[floors.size() - 2].floor) floors.pop_back();
  for (size_t i = floors.size() - 1; i > 0; --i)
    floors[i - 1].floor = std::min(floors[i - 1].floor, floors[i].floor);

  // Over its whole life, or else in the last half or quarter if that took it higher than ever before.
  // The last tooth of a sawtooth does not.
  const uint64_t born = EffortUpTo(floors.front().step), last = EffortUpTo(floors.back().step);
  for (const uint64_t fraction : {1, 2, 4}) {
    size_t first_step = floors.front().step;
    while (first_step < floors.back().step && EffortUpTo(first_step) < last - (last - born) / fraction)
      ++first_step;
    Rises rises;
    for (size_t i = 1; i < floors.size(); ++i) {
      if (floors[i].step >= first_step && floors[i].floor > floors[i - 1].floor) rises.push_back(floors[i]);
    }
    const auto as_high = [&](const Point& point) {
      return point.step < first_step && point.high >= floors.back().floor;
    };
    if (rises.size() < kFewestRises || std::ranges::any_of(course.points, as_high)) continue;
    if (RisesThroughout(rises, first_step) && RisesToTheEnd(rises)) return Explain(course, rises);
  }
  return {};
}

GrowthCause GrowthJudge::OfLatest(Kind kind, Nanos span) const {
  span = std::max(std::min(span, job_.as_of - job_.started), 2 * job_.timeline.interval);
  const Nanos end = job_.as_of + 1, begin = end - span, middle = end - span / 2;
  bool rises = false;
  for (PoolId id = 0; id < job_.pools.size(); ++id) {
    if (job_.pools[id].kind != kind || job_.pools[id].closed) continue;
    const Course pool = PoolCourse(job_, id);
    const Bounds earlier = Between(job_, pool, begin, middle), later = Between(job_, pool, middle, end);
    if (later.least <= earlier.least && later.most <= earlier.most) continue;
    if (OutlastsAnyLoad(job_, pool, span)) return GrowthCause::kLeak;
    rises = true;
  }
  if (!rises) return GrowthCause::kNone;

  // On both sides of the middle: the ends may hold the work that comes before or after a load.
  const size_t centre = StepAt(middle);
  const Doings first = During(std::min(StepAt(middle - span / 4), centre - (centre > 0)), centre);
  const Doings second =
      During(centre, std::max(StepAt(middle + span / 4), std::min(centre + 1, steps_.size())));
  if (first.IsWork() && second.IsWork()) return GrowthCause::kLeak;

  Bytes kept = 0, by_loaders = 0;
  const auto of_kind = [&](PoolId pool, FactsId facts) {
    return job_.pools[pool].kind == kind ? std::optional<size_t>(facts) : std::nullopt;
  };
  for (const Course& site : SiteCourses(job_, of_kind)) {
    const Bytes before = Between(job_, site, begin, middle).least,
                after = Between(job_, site, middle, end).least;
    if (after <= before) continue;
    kept += after - before;
    if (IsLoader(job_.SiteOf(site.facts))) by_loaders += after - before;
  }
  if (by_loaders > kept / 2) return GrowthCause::kLoad;
  const bool leaks = (first.Computes() && second.Computes()) || During(0, StepAt(begin)).IsWork();
  return leaks ? GrowthCause::kLeak : GrowthCause::kUnclear;
}

}  // namespace ttmem
