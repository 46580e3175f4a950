#include "analysis/leaks.h"

#include <fmt/core.h>

#include <set>

#include "analysis/growth.h"
#include "analysis/replay.h"
#include "model/timeline_builder.h"

namespace ttmem {
namespace {

using Member = std::pair<PoolId, FactsId>;

// Whatever their scopes: a server may name each request, and so leave one buffer under each name.
class ScopelessGroups {
 public:
  ScopelessGroups(const Job& job, Grouping grouping) : job_(job), groups_(std::move(grouping)) {}

  size_t Of(FactsId facts) {
    const Site& site = job_.SiteOf(facts);
    return groups_.Of({.frames = site.frames, .role = site.role});
  }

 private:
  const Job& job_;
  SiteGroups groups_;
};

// The growing sites of one job.
class GrowingSites {
 public:
  // A helper's line may serve the weights and a leak, so each stack is judged before the rest of its line.
  GrowingSites(const Job& job, const Grouping& grouping) : job_(job), grouping_(grouping) {
    Find({.by_stack = true});
    Find({.skip_frames = grouping.skip_frames});
  }

  bool doubtful() const { return doubtful_; }
  bool may_replace() const { return may_replace_; }

  std::vector<Leak> Leaks() const {
    SiteGroups groups(grouping_);
    const auto group_of = [&](PoolId pool, FactsId facts) -> std::optional<size_t> {
      const auto found = found_.find({pool, facts});
      if (found == found_.end()) return std::nullopt;
      return groups.Of(*findings_[found->second].site);
    };
    std::vector<Leak> leaks;
    std::map<std::pair<PoolId, size_t>, Holder> last_allocation, peak;
    for (const Held& held : job_.timeline.at_last_allocation) {
      if (const auto group = group_of(held.pool, held.facts))
        Add(last_allocation[{held.pool, *group}], held.count, held.bytes);
    }
    for (PoolId pool = 0; pool < job_.pools.size(); ++pool) {
      for (const Share& share : job_.pools[pool].at_peak) {
        if (const auto group = group_of(pool, share.facts))
          Add(peak[{pool, *group}], share.count, share.used_bytes);
      }
    }
    for (const Course& course : SiteCourses(job_, group_of)) {
      Leak& leak =
          leaks.emplace_back(Leak{.job = &job_, .kind = job_.pools[course.pool].kind, .may_be_load = true});
      Bytes kept = 0;
      for (const Finding& finding : findings_) {
        if (finding.pool != course.pool || groups.Of(*finding.site) != course.group) continue;
        leak.own_site = finding.site;
        leak.bytes_per_second = leak.bytes_per_second.value_or(0) + finding.growth.bytes_per_second;
        leak.may_be_load = leak.may_be_load && finding.growth.cause == GrowthCause::kUnclear;
        kept += finding.growth.kept_bytes;
      }
      leak.holder = HeldBy(course, kept,
                           {last_allocation[{course.pool, course.group}], peak[{course.pool, course.group}]});
      leak.holder.site = leak.own_site.get();
    }
    return leaks;
  }

 private:
  struct Finding {
    PoolId pool = 0;
    std::shared_ptr<const Site> site;
    Growth growth;
  };

  static void Add(Holder& holder, uint64_t count, Bytes bytes) {
    holder.count += count;
    holder.used_bytes += bytes;
  }

  // What it holds now; or if that has been freed, the most that it is known to have held at one moment.
  static Holder HeldBy(const Course& course, Bytes kept, std::vector<Holder> moments) {
    for (const Point& point : course.points) {
      if (point.count > 0) moments.push_back({.count = point.count, .used_bytes = point.after});
    }
    if (course.points.back().count > 0 && course.bytes() >= kept) return moments.back();
    return *std::ranges::max_element(moments, {}, &Holder::used_bytes);
  }

  void Find(Grouping grouping) {
    ScopelessGroups groups(job_, std::move(grouping));
    const auto group_of = [&](PoolId pool, FactsId facts) {
      return found_.contains({pool, facts}) ? std::nullopt : std::optional(groups.Of(facts));
    };
    std::map<std::pair<PoolId, size_t>, Growth> growing;
    for (const Course& course : SiteCourses(job_, group_of)) {
      const Growth growth = judge_.OfSites(course);
      doubtful_ = doubtful_ || growth.doubtful;
      may_replace_ = may_replace_ || growth.may_replace;
      if (growth.cause >= GrowthCause::kUnclear) growing[{course.pool, course.group}] = growth;
    }
    if (growing.empty()) return;
    std::map<std::pair<PoolId, size_t>, std::vector<Course>> members;
    const auto each_own = [&](PoolId pool, FactsId facts) {
      const std::optional<size_t> group = group_of(pool, facts);
      return group && growing.contains({pool, *group}) ? std::optional<size_t>(facts) : std::nullopt;
    };
    for (Course& member : SiteCourses(job_, each_own))
      members[{member.pool, groups.Of(member.facts)}].push_back(std::move(member));
    for (const auto& [group, growth] : growing) Keep(members[group], growth);
  }

  // If all that rose has one scope, the finding is of that scope alone.
  void Keep(const std::vector<Course>& members, const Growth& growth) {
    std::set<std::string_view> scopes;
    FactsId example = members.front().facts;
    for (const Course& member : members) {
      const auto rises = [&](const Point& point) {
        return point.step >= growth.first_step && point.after > point.before;
      };
      if (!std::ranges::any_of(member.points, rises)) continue;
      scopes.insert(job_.SiteOf(member.facts).scope);
      example = member.facts;
    }
    Site site = job_.SiteOf(example);
    if (scopes.size() != 1) site.scope.clear();
    for (const Course& member : members) {
      if (scopes.size() != 1 || job_.SiteOf(member.facts).scope == site.scope)
        found_[{member.pool, member.facts}] = findings_.size();
    }
    findings_.push_back({members.front().pool, std::make_shared<const Site>(std::move(site)), growth});
  }

  const Job& job_;
  const Grouping& grouping_;
  const GrowthJudge judge_{job_};
  std::vector<Finding> findings_;
  std::map<Member, size_t> found_;  // Into `findings_`.
  bool doubtful_ = false, may_replace_ = false;
};

// The first release drew its timelines by the clock alone, but a run file has the events to draw a better
// one.
Job Redrawn(const Run& run, size_t index) {
  Job job = run.jobs[index];
  TimelineBuilder builder(job.started);
  run.read_events(index, [&](std::span<const Event> events) {
    for (const Event& event : events) {
      if (event.type == EventType::kGap) builder.Restate(event.time, {});
      if (!event.changes_buffer()) continue;
      const Bytes bytes = event.bytes_per_bank * job.pools[event.pool].banks;
      if (event.type == EventType::kAllocate) builder.Allocate(event.time, event.pool, event.facts, bytes);
      if (event.type == EventType::kFree) builder.Free(event.time, event.pool, event.facts, bytes);
    }
  });
  job.timeline = builder.Build();
  return job;
}

std::vector<Leak> FindGrowing(const Run& run, size_t index, const Grouping& grouping,
                              std::vector<std::string>& doubts) {
  const Job& recorded = run.jobs[index];
  const std::optional<Job> redrawn =
      !recorded.timeline.counts_effort && run.read_events ? std::optional(Redrawn(run, index)) : std::nullopt;
  const Job& job = redrawn ? *redrawn : recorded;
  const GrowingSites growing(job, grouping);
  std::vector<Leak> leaks = growing.Leaks();
  for (Leak& leak : leaks) leak.job = &recorded;

  const auto doubt = [&](std::string_view text) {
    doubts.push_back(job.identity.pid ? fmt::format("pid {}: {}", *job.identity.pid, text)
                                      : std::string(text));
  };
  const auto was_used = [](const Pool& pool) { return pool.peak_bytes > 0; };
  // A leak's buffers tell their ages only for as long as they live.
  const bool unfollowed = job.timeline.drawn_until || job.losses.missed_events > 0;
  const auto emptied = [&](const Pool& pool) {
    return was_used(pool) && (pool.closed || job.state == JobState::kExited);
  };
  if (job.timeline.steps.empty() ? std::ranges::any_of(job.pools, was_used)
                                 : unfollowed && std::ranges::any_of(job.pools, emptied)) {
    doubt(
        "nobody followed all of the job, and it has freed its buffers; run it under 'ttmem run -o FILE' or "
        "beside the daemon");
  } else if (!job.timeline.counts_effort) {
    doubt(
        "this record has the time that the job took, but not its work, so a slow load can look like a leak");
  } else if (growing.may_replace()) {
    doubt(
        "a site grew but the job did not, so its buffers may only replace those from before the attach; ask "
        "again later");
  } else if (growing.doubtful()) {
    doubt(
        "a site grew for as long as the job did anything, but that was too little to tell a leak from a "
        "load");
  }
  return leaks;
}

// Adds to `leaks`, which holds the job's growing sites: those are not listed twice.
void FindOld(const Run& run, size_t index, const Grouping& grouping, Nanos older_than,
             std::vector<Leak>& leaks) {
  const Job& job = run.jobs[index];
  SiteGroups groups(grouping);
  std::map<std::pair<Kind, size_t>, size_t> places;
  for (size_t i = 0; i < leaks.size(); ++i) places[{leaks[i].kind, groups.Of(*leaks[i].holder.site)}] = i;

  const auto add = [&](const Buffer& buffer) {
    const Nanos age = job.as_of - buffer.time;
    if (age < older_than) return;
    const Site& site = job.SiteOf(buffer.facts);
    const Kind kind = job.pools[buffer.pool].kind;
    const auto [place, is_new] = places.try_emplace({kind, groups.Of(site)}, leaks.size());
    if (is_new)
      leaks.push_back({.reason = Leak::Reason::kOld, .job = &job, .kind = kind, .holder = {.site = &site}});
    Leak& leak = leaks[place->second];
    leak.oldest_age = std::max(leak.oldest_age.value_or(0), age);
    if (leak.reason != Leak::Reason::kOld) return;
    ++leak.holder.count;
    leak.holder.used_bytes += job.UsedBytes(buffer);
  };
  for (const Buffer& buffer : job.buffers) add(buffer);
  if (job.state == JobState::kRunning) return;
  for (const Buffer& buffer : ReleasedAtTheEnd(run, index, older_than)) add(buffer);
}

}  // namespace

std::string_view Name(Leak::Reason reason) { return reason == Leak::Reason::kGrowing ? "growing" : "old"; }

LeakSearch FindLeaks(const Run& run, const Grouping& grouping, std::optional<Nanos> older_than) {
  LeakSearch search{.certain = run.unseen.empty() && !run.jobs.empty()};
  for (size_t index = 0; index < run.jobs.size(); ++index) {
    std::vector<Leak> leaks = FindGrowing(run, index, grouping, search.doubts);
    if (older_than) FindOld(run, index, grouping, *older_than, leaks);
    search.leaks.insert(search.leaks.end(), leaks.begin(), leaks.end());
    for (const Footprint& footprint : run.jobs[index].footprints) {
      for (const Usage& usage : footprint.memory)
        search.certain = search.certain && usage.quality == Quality::kExact;
    }
    search.certain = search.certain && run.jobs[index].quality == Quality::kExact;
  }
  search.certain = search.certain && search.doubts.empty();
  std::stable_sort(search.leaks.begin(), search.leaks.end(), [](const Leak& a, const Leak& b) {
    return std::pair(a.reason, b.holder.used_bytes) < std::pair(b.reason, a.holder.used_bytes);
  });
  return search;
}

}  // namespace ttmem
