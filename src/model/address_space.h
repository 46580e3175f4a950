// Where a pool's buffers lie. Addresses and sizes are per bank, and buffers are in address order.
#pragma once

#include <span>

#include "model/job.h"

namespace ttmem {

struct Range {
  Bytes begin = 0, end = 0;
  Bytes size() const { return end > begin ? end - begin : 0; }
};

Range AddressRange(const Pool& pool);
Range AddressRange(const Buffer& buffer);
// Those of one pool, among buffers that are in the order of Job::buffers.
std::span<const Buffer> BuffersOf(std::span<const Buffer> buffers, PoolId pool);
inline std::span<const Buffer> LiveBuffers(const Job& job, PoolId pool) {
  return BuffersOf(job.buffers, pool);
}

// The parts of `range` that no buffer covers, in address order.
std::vector<Range> Holes(Range range, std::span<const Buffer> buffers);

struct FreeSpace {
  size_t holes = 0;
  Bytes total = 0, largest = 0;
};
FreeSpace MeasureFreeSpace(Range range, std::span<const Buffer> buffers);

}  // namespace ttmem
