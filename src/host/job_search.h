// Looks jobs up, among those that the sources know and those in the history.
#pragma once

#include "host/host.h"
#include "monitor/monitor.h"
#include "sources/allocator/allocator_source.h"

namespace ttmem {

// A process that has no ledger is found only by its name, and only with `allocators`.
Later<std::vector<Job>> SearchJobs(const Monitor& monitor, std::shared_ptr<const AllocatorSource> allocators,
                                   const Viewer& viewer, const JobQuery& query);

// The history, with the jobs of `unrecorded` that it lacks: without a daemon, nothing has put those there.
Later<Past> SearchPast(const Monitor* unrecorded, const Viewer& viewer, HistoryQuery query);

}  // namespace ttmem
