#include "sources/ledger/used_ranges.h"

#include <algorithm>

namespace ttmem {
namespace {

// A binary search with no branch to mispredict, which std::lower_bound has at every step.
ptrdiff_t CountBelow(const std::vector<Bytes>& rising, Bytes value) {
  if (rising.empty()) return 0;
  size_t first = 0;
  for (size_t length = rising.size(); length > 1; length -= length / 2) {
    first += length / 2 * size_t{rising[first + length / 2 - 1] < value};
  }
  return static_cast<ptrdiff_t>(first + size_t{rising[first] < value});
}

}  // namespace

void UsedRanges::Mark(Bytes address, Bytes size, bool used) {
  const Bytes end = address + size;
  if (end <= address) return;
  auto first = edges_.begin() + CountBelow(edges_, address);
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
