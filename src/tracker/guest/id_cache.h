#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace ttmem::tracker {

// Maps a hash to an id, which is never 0. An entry is one word, the hash's upper 40 bits above the id, so
// threads need no lock. With the 11 bits that choose a place, two hashes are confused with a chance of 2^-51.
class IdCache {
 public:
  uint32_t Find(uint64_t hash) {
    std::atomic<uint64_t>& recent = recent_[hash % recent_.size()];
    if (const uint32_t id = Match(recent, hash)) [[likely]] {
      return id;
    }
    for (const std::atomic<uint64_t>& entry : sets_[hash % kSets]) {
      const uint32_t id = Match(entry, hash);
      if (id == 0) continue;
      recent.store((hash & ~kIdMask) | id, std::memory_order_release);
      return id;
    }
    return 0;
  }

  [[gnu::cold, gnu::noinline]] void Add(uint64_t hash, uint32_t id) {
    if (id == 0 || id > kIdMask) return;
    auto& set = sets_[hash % kSets];
    size_t way = 0;
    while (way < kWays && set[way].load(std::memory_order_relaxed) != 0) ++way;
    if (way == kWays) way = evictions_.fetch_add(1, std::memory_order_relaxed) % kWays;
    set[way].store((hash & ~kIdMask) | id, std::memory_order_release);
  }

  template <typename Learn>
  uint32_t FindOr(uint64_t hash, Learn learn) {
    uint32_t id = Find(hash);
    if (id != 0) [[likely]] {
      return id;
    }
    id = learn();
    Add(hash, id);
    return id;
  }

 private:
  static constexpr size_t kSets = 1 << 14, kWays = 8;
  static constexpr uint64_t kIdMask = (1 << 24) - 1;

  static uint32_t Match(const std::atomic<uint64_t>& entry, uint64_t hash) {
    const uint64_t difference = entry.load(std::memory_order_acquire) ^ (hash & ~kIdMask);
    return difference <= kIdMask ? difference : 0;
  }

  // In the large table nearly each entry has a page to itself, and an op makes the processor forget its
  // pages.
  std::array<std::atomic<uint64_t>, 2048> recent_{};
  alignas(64) std::array<std::array<std::atomic<uint64_t>, kWays>, kSets> sets_{};
  std::atomic<size_t> evictions_{0};
};

// For all that is learnt of stacks. Its pages cost nothing until they are touched. A hash includes the
// writer's address, which keeps a forked child from finding its parent's entries.
inline constinit IdCache known_ids;

}  // namespace ttmem::tracker
