#include "model/address_space.h"

namespace ttmem {
namespace {

// Sizes come from a file that anyone can write, so the end must not wrap around.
Range RangeAt(Bytes begin, Bytes size) { return {begin, begin + std::min(size, ~begin)}; }

}  // namespace

Range AddressRange(const Pool& pool) { return RangeAt(pool.base, pool.capacity_bytes_per_bank); }
Range AddressRange(const Buffer& buffer) { return RangeAt(buffer.address, buffer.bytes_per_bank); }

std::span<const Buffer> BuffersOf(std::span<const Buffer> buffers, PoolId pool) {
  const auto first = std::partition_point(buffers.begin(), buffers.end(),
                                          [&](const Buffer& buffer) { return buffer.pool < pool; });
  return {first, std::partition_point(first, buffers.end(),
                                      [&](const Buffer& buffer) { return buffer.pool == pool; })};
}

std::vector<Range> Holes(Range range, std::span<const Buffer> buffers) {
  std::vector<Range> holes;
  for (const Buffer& buffer : buffers) {
    const Range before{range.begin, std::min(buffer.address, range.end)};
    if (before.size() > 0) holes.push_back(before);
    range.begin = std::max(range.begin, AddressRange(buffer).end);
  }
  if (range.size() > 0) holes.push_back(range);
  return holes;
}

FreeSpace MeasureFreeSpace(Range range, std::span<const Buffer> buffers) {
  FreeSpace space;
  for (const Range& hole : Holes(range, buffers)) {
    ++space.holes;
    space.total += hole.size();
    space.largest = std::max(space.largest, hole.size());
  }
  return space;
}

}  // namespace ttmem
