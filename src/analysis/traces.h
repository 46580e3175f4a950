// What a job's traces write to, and where addresses have had two owners.
#pragma once

#include "analysis/holders.h"
#include "analysis/moment.h"

namespace ttmem {

// False if a job's tracker could not see them, so that the lists may lack some.
bool KnowsTraces(const Run& run);

// The traces of a group of pools that could be replayed at that time, oldest first.
std::vector<const Trace*> LiveTraces(const Job& job, uint32_t group, Nanos time);

struct TracedRange {
  const Trace* trace = nullptr;
  const Written* written = nullptr;
};
// What the live traces write to in a pool, by address. The ranges of different traces may overlap.
std::vector<TracedRange> TracedRanges(const PoolState& state);

// A job's hazards of one type and kind that have the same two sites.
struct FoldedHazard {
  const Job* job = nullptr;
  const Hazard* first = nullptr;
  uint64_t count = 0;
  Nanos last_time = 0;
  std::optional<bool> read;  // Whether one was read after it had been overwritten. Only a run's uses tell.
  const Site* read_at = nullptr;

  const Pool& pool() const { return job->pools[first->buffer.pool]; }
  const Site& site() const { return job->SiteOf(first->buffer.facts); }
  const Site& other_site() const { return job->SiteOf(first->other_facts); }
  const Trace* trace() const { return first->trace ? &job->traces[*first->trace] : nullptr; }
};
// Oldest first.
std::vector<FoldedHazard> FoldHazards(const Job& job, const Grouping& grouping = {});
std::vector<FoldedHazard> FoldHazards(const Run& run, const Grouping& grouping = {});
// Those that were counted, but found no room in the list.
uint64_t UnlistedHazards(const Job& job);

}  // namespace ttmem
