// What a run's events add to the explanation of its failures and hazards. Without events, these change
// nothing.
#pragma once

#include "analysis/failures.h"
#include "analysis/traces.h"

namespace ttmem {

// Replays each failure without its blockers, and looks for better ones if it would still happen. Also finds
// the buffers that were only waiting for Python's collector.
void ReplayFailures(const Run& run, std::span<Explanation> explanations);

// Tells whether each hazard's buffer was read after it had been overwritten.
void FindLaterReads(const Run& run, std::span<FoldedHazard> hazards);

}  // namespace ttmem
