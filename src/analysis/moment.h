// A run's pools, and the buffers in them, at its end, at their peaks or at a failure.
#pragma once

#include <memory>

#include "model/run.h"

namespace ttmem {

struct PoolState {
  const Job* job = nullptr;
  PoolId id = 0;
  Nanos time = 0;
  std::span<const Buffer> buffers;  // By address.
  bool open = true;
  const ProgramExtent* programs = nullptr;              // Of an L1 pool at the end, if it has seen a program.
  std::shared_ptr<const std::vector<Buffer>> replayed;  // Holds `buffers` if the job does not.

  const Pool& pool() const { return job->pools[id]; }
};
using Moment = std::vector<PoolState>;

// Now, or when the job ended.
PoolState AtEnd(const Job& job, PoolId pool);
Moment AtEnd(const Run& run);
// The same, for one who asks for the buffers. Throws an Error if the history had no room for them.
Moment BuffersAtEnd(const Run& run);
// Only the pool of the latest failure. Throws an Error if there has been none, or its buffers are gone.
Moment AtFailure(const Run& run);
// Each pool at its own peak. Throws an Error if the run has no events.
Moment AtPeaks(const Run& run);
constexpr size_t kPassesToPeaks = 2;  // How often that reads each job's events.
// The pools of one group at one of its launches. Empty if the run has no events, or missed that launch.
Moment AtTime(const Run& run, const Job& job, uint32_t group, Nanos time);

}  // namespace ttmem
