// The routes. docs/openapi.yaml describes them, and the tests hold each answer to it.
#pragma once

#include "server/allocation_feeds.h"
#include "server/event_stream.h"
#include "server/job_finder.h"
#include "server/recorder.h"
#include "server/router.h"

namespace ttmem {

using SnapshotFunction = std::function<Snapshot()>;

// Whatever these are given must outlive the router.
void AddStatusRoutes(Router& router, const SnapshotFunction& snapshot, EventStream& events);
void AddJobRoutes(Router& router, JobFinder& jobs);
void AddAllocationRoute(Router& router, AllocationFeeds& feeds);
void AddHistoryRoutes(Router& router, Recorder& recorder);

}  // namespace ttmem
