#include "sources/ledger/used_ranges.h"

#include <algorithm>

namespace ttmem {

void UsedRanges::Mark(Bytes address, Bytes size, bool used) {
  const Bytes end = address + size;
  if (end <= address) return;
  auto first = std::lower_bound(edges_.begin(), edges_.end(), address);
  const auto last = std::find_if(first, edges_.end(), [&](Bytes edge) { return edge > end; });
  // The edges in between go, and one comes on each side where the neighbour differs.
  const auto differs = [&](auto next_edge) { return ((next_edge - edges_.begin()) % 2 == 1) != used; };
  const bool before = differs(first), after = differs(last);
  const ptrdiff_t growth = int{before} + int{after} - (last - first);
  if (growth != 0) first = growth > 0 ? edges_.insert(first, growth, 0) : edges_.erase(first, first - growth);
  if (before) *first++ = address;
  if (after) *first = end;
}

Bytes UsedRanges::LargestFree(Bytes base, Bytes capacity) const {
  const Bytes top = base + capacity;
  Bytes largest = 0;
  for (size_t i = 0; i <= edges_.size(); i += 2) {
    const Bytes from = i == 0 ? base : std::max(base, edges_[i - 1]);
    const Bytes to = i == edges_.size() ? top : std::min(top, edges_[i]);
    if (to > from) largest = std::max(largest, to - from);
  }
  return largest;
}

}  // namespace ttmem
