// What stands in the way of a request or a program. Addresses and sizes are per bank, and buffers are in
// address order.
#pragma once

#include "analysis/moment.h"
#include "model/address_space.h"

namespace ttmem {

// A place for a request, and the buffers that are in its way.
struct Clearing {
  Range range;
  std::span<const Buffer> buffers;
};

// The fewest buffers whose release leaves `size` bytes free in one piece of `range`; of equally few, those
// with the fewest bytes. None if the range is too small. Takes linear time.
std::optional<Clearing> FindClearing(Range range, std::span<const Buffer> buffers, Bytes size);

// L1 is shared: programs lay their buffers out from the bottom, and the allocator hands out from the top.
struct L1Layout {
  Range latest, largest;               // The buffers of those programs.
  std::optional<Bytes> lowest_buffer;  // Its address.
  // From the end of the latest, and of the largest, program to the lowest buffer or the top of the pool.
  // Negative if that program would clash with today's buffers.
  int64_t headroom = 0, peak_headroom = 0;
};
L1Layout DescribeL1(const PoolState& state);  // It must have programs.

// The pools with addresses that hold a buffer or a program, or that a trace writes to. If there are none of a
// given `kind`, its open ones.
Moment PoolsToMap(const Moment& moment, std::optional<Kind> kind);

}  // namespace ttmem
