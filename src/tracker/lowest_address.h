#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

namespace ttmem::tracker {

// The lowest of a set of addresses. One thread at a time changes the set, and any may ask meanwhile.
class LowestAddress {
 public:
  static constexpr uint64_t kNone = UINT64_MAX;

  uint64_t Get() const { return __atomic_load_n(&lowest_, __ATOMIC_RELAXED); }

  [[gnu::noinline]] void Add(uint64_t address) {
    all_.insert(PlaceOf(address), address);
    Publish();
  }
  [[gnu::noinline]] void Remove(uint64_t address) {
    if (const auto place = PlaceOf(address); place != all_.end() && *place == address) all_.erase(place);
    Publish();
  }
  void Clear() {
    all_.clear();
    Publish();
  }

 private:
  std::vector<uint64_t>::iterator PlaceOf(uint64_t address) {
    return std::ranges::lower_bound(all_, address, std::greater());
  }
  void Publish() { __atomic_store_n(&lowest_, all_.empty() ? kNone : all_.back(), __ATOMIC_RELAXED); }

  std::vector<uint64_t>
      all_;  // Highest first. L1 is handed out from the top, so most changes are at the end.
  uint64_t lowest_ = kNone;
};

}  // namespace ttmem::tracker
