#include "analysis/layout.h"

#include <algorithm>

#include "analysis/traces.h"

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

L1Layout DescribeL1(const PoolState& state) {
  const ProgramExtent& extent = *state.programs;
  L1Layout layout;
  if (!state.buffers.empty()) layout.lowest_buffer = state.buffers.front().address;
  const Bytes ceiling = layout.lowest_buffer.value_or(AddressRange(state.pool()).end);
  const Bytes base =
      extent.base != 0 ? extent.base : state.pool().base;  // A program without buffers has none.
  layout.latest = {base, std::max(base, extent.end)};
  layout.largest = {base, extent.peak_end};
  layout.headroom = static_cast<int64_t>(ceiling - layout.latest.end);
  layout.peak_headroom = static_cast<int64_t>(ceiling - extent.peak_end);
  return layout;
}

Moment PoolsToMap(const Moment& moment, std::optional<Kind> kind) {
  Moment used, empty;
  for (const PoolState& state : moment) {
    const Pool& pool = state.pool();
    if (pool.opaque || pool.capacity_bytes_per_bank == 0 || (kind && pool.kind != *kind)) continue;
    if (!state.buffers.empty() || (state.open && state.programs != nullptr) || !TracedRanges(state).empty()) {
      used.push_back(state);
    } else if (kind && state.open) {
      empty.push_back(state);
    }
  }
  return used.empty() ? empty : used;
}

}  // namespace ttmem
