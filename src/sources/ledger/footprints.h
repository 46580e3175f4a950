// Adds a job's pools up to what it has on each chip.
#pragma once

#include <span>

#include "model/job.h"

namespace ttmem {

// What only a pass over the live buffers can tell of each pool. Of those that it lacks, nothing is known.
struct PoolContents {
  struct Content {
    Bytes used_bytes = 0, largest_free_bytes_per_bank = 0;
  };
  std::vector<Content> pools;
  std::optional<uint64_t> events;  // The ledger's count of them before the pass; none if it was lapped.
};

PoolContents MeasurePools(const std::vector<Pool>& pools, std::span<const Buffer> buffers);
// The buffers have the last word: a writer that was stopped inside an event has yet to add it to its
// counters.
void ApplyContents(const PoolContents& contents, Job& job);

// Adds up the pools, programs and kernels of each chip. Peaks are those of single pools or of the present.
std::vector<Footprint> SumFootprints(const Job& job, const PoolContents& contents, uint32_t missing);
// What the pools on one of the job's chips would have held together, had they been at their peaks at once.
Bytes HighestPossible(const Job& job, size_t chip, Kind kind);

}  // namespace ttmem
