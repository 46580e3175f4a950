#include "analysis/traces.h"

#include <algorithm>

#include "analysis/whatif/hindsight.h"

namespace ttmem {

bool KnowsTraces(const Run& run) {
  return !run.jobs.empty() && std::ranges::all_of(run.jobs, &Job::knows_traces);
}

std::vector<const Trace*> LiveTraces(const Job& job, uint32_t group, Nanos time) {
  std::vector<const Trace*> live;
  for (const Trace& trace : job.traces) {
    if (trace.group == group && trace.state != TraceState::kFailed && trace.LiveAt(time))
      live.push_back(&trace);
  }
  return live;
}

std::vector<TracedRange> TracedRanges(const PoolState& state) {
  std::vector<TracedRange> ranges;
  if (!state.open) return ranges;
  for (const Trace* trace : LiveTraces(*state.job, state.pool().group, state.time)) {
    for (const Written& written : trace->written) {
      if (written.kind == state.pool().kind) ranges.push_back({trace, &written});
    }
  }
  std::ranges::stable_sort(ranges, {}, [](const TracedRange& range) { return range.written->begin; });
  return ranges;
}

std::vector<FoldedHazard> FoldHazards(const Job& job, const Grouping& grouping) {
  SiteGroups groups(grouping), victims({.by_stack = true});  // One helper makes many different tensors.
  std::map<std::tuple<HazardType, Kind, size_t, size_t>, size_t> places;
  std::vector<FoldedHazard> all;
  for (const Hazard& hazard : job.hazards) {
    const FoldedHazard own{&job, &hazard};
    const auto [place, fresh] = places.try_emplace(
        {hazard.type, own.pool().kind, victims.Of(own.site()), groups.Of(own.other_site())}, all.size());
    FoldedHazard& folded = fresh ? all.emplace_back(own) : all[place->second];
    folded.count += hazard.count;
    folded.last_time = std::max(folded.last_time, hazard.last_time);
  }
  return all;
}

std::vector<FoldedHazard> FoldHazards(const Run& run, const Grouping& grouping) {
  std::vector<FoldedHazard> all;
  for (const Job& job : run.jobs) std::ranges::copy(FoldHazards(job, grouping), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, [](const FoldedHazard& each) { return each.first->time; });
  FindLaterReads(run, all);
  return all;
}

uint64_t UnlistedHazards(const Job& job) {
  uint64_t rest = Sum(job.hazard_counts);
  for (const Hazard& hazard : job.hazards) rest -= std::min(rest, hazard.count);
  return rest;
}

}  // namespace ttmem
