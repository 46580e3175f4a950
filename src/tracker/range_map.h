#pragma once

#include <cstdint>
#include <map>

namespace ttmem::tracker {

// Ranges of addresses that do not overlap. A `Range` has the members `begin` and `end`.
template <typename Range>
class RangeMap {
 public:
  // Takes its addresses away from the ranges that had them.
  void Paint(const Range& range) {
    if (range.begin >= range.end) return;
    Cut(range.begin);
    Cut(range.end);
    ranges_.erase(ranges_.upper_bound(range.begin), ranges_.upper_bound(range.end));
    ranges_.emplace(range.end, range);
  }

  // The lowest that has any of these addresses, or null.
  const Range* Find(uint64_t begin, uint64_t end) const {
    const auto found = ranges_.upper_bound(begin);
    return found != ranges_.end() && found->second.begin < end ? &found->second : nullptr;
  }
  void Erase(const Range& found) { ranges_.erase(uint64_t{found.end}); }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [end, range] : ranges_) visit(range);
  }

 private:
  void Cut(uint64_t address) {
    const auto found = ranges_.upper_bound(address);
    if (found == ranges_.end() || found->second.begin >= address) return;
    Range lower = found->second;
    lower.end = found->second.begin = address;
    ranges_.emplace(address, lower);
  }

  std::map<uint64_t, Range> ranges_;  // By their ends.
};

}  // namespace ttmem::tracker
