#include "analysis/layout.h"

#include <algorithm>

namespace ttmem {

// Only neighbours make one hole, so the answer is a run buffers[first, last). The shortest run that will do
// never ends earlier when it starts later, so one pass of both ends finds it.
std::optional<Clearing> FindClearing(Range range, std::span<const Buffer> buffers, Bytes size) {
  std::optional<Clearing> best;
  Bytes best_bytes = 0, bytes = 0, begin = range.begin;
  for (size_t first = 0, last = 0;; ++first) {
    const auto hole = [&] {
      return Range{begin, last < buffers.size() ? std::min(buffers[last].address, range.end) : range.end};
    };
    while (last < buffers.size() && hole().size() < size) bytes += buffers[last++].bytes_per_bank;
    if (hole().size() < size) break;
    if (!best || std::pair(last - first, bytes) < std::pair(best->buffers.size(), best_bytes)) {
      best = Clearing{hole(), buffers.subspan(first, last - first)};
      best_bytes = bytes;
    }
    if (first == last) break;  // It fits as things are.
    bytes -= buffers[first].bytes_per_bank;
    begin = std::max(begin, AddressRange(buffers[first]).end);
  }
  return best;
}

L1Layout DescribeL1(const Job& job, PoolId pool) {
  L1Layout layout;
  const std::span<const Buffer> buffers = LiveBuffers(job, pool);
  if (!buffers.empty()) layout.lowest_buffer = buffers.front().address;
  for (const ProgramExtent& extent : job.programs) {
    if (extent.group != job.pools[pool].group || extent.peak_end == 0) continue;
    const Bytes ceiling = layout.lowest_buffer.value_or(AddressRange(job.pools[pool]).end);
    layout.programs = &extent;
    const Bytes base =
        extent.base != 0 ? extent.base : job.pools[pool].base;  // A program without buffers has none.
    layout.latest = {base, std::max(base, extent.end)};
    layout.largest = {base, extent.peak_end};
    layout.headroom = static_cast<int64_t>(ceiling - layout.latest.end);
    layout.peak_headroom = static_cast<int64_t>(ceiling - extent.peak_end);
  }
  return layout;
}

std::vector<PoolId> PoolsToMap(const Job& job, std::optional<Kind> kind) {
  std::vector<PoolId> used, empty;
  for (PoolId id = 0; id < job.pools.size(); ++id) {
    const Pool& pool = job.pools[id];
    if (pool.opaque || pool.capacity_bytes_per_bank == 0 || (kind && pool.kind != *kind)) continue;
    const bool programs = !pool.closed && pool.kind == Kind::kL1 && DescribeL1(job, id).programs != nullptr;
    if (programs || !LiveBuffers(job, id).empty()) {
      used.push_back(id);
    } else if (kind && !pool.closed) {
      empty.push_back(id);
    }
  }
  return used.empty() ? empty : used;
}

}  // namespace ttmem
