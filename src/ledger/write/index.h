#pragma once

#include <cstdint>
#include <cstdlib>

#include "ledger/write/guest.h"

namespace ttmem::ledger {

constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

constexpr uint32_t Hash(uint64_t a, uint64_t b) {
  const uint64_t product = (a ^ b << 44 ^ b >> 20) * 0xd6e8feb86659fd93;
  return (product ^ product >> 32) * kGoldenRatio >> 32;
}

// Finds records of the file by a hash of their key. It lies in the job's private memory and holds no keys, so
// it is small enough to stay in the cache. Unlike the standard tables it allocates only to double, and never
// throws.
class Index {
 public:
  Index() = default;
  Index(const Index&) = delete;
  ~Index() { std::free(entries_); }

  void Prefetch(uint32_t hash) const { __builtin_prefetch(entries_ + (hash & mask_)); }

  // The id with this hash that `matches`, or 0.
  template <typename Matches>
  uint32_t Find(uint32_t hash, Matches matches) const {
    if (size_ == 0) return 0;
    for (size_t at = hash & mask_; entries_[at].id != 0; at = Next(at)) {
      if (entries_[at].hash == hash && matches(entries_[at].id)) return entries_[at].id;
    }
    return 0;
  }

  // Adds the id that `make` returns. 0 if it returns that; also if there is no memory, and then it is not
  // called.
  template <typename Make>
  uint32_t Insert(uint32_t hash, Make make) {
    const uint32_t id = Roomy() || Double() ? make() : 0;
    if (id == 0) return 0;
    Place({hash, id});
    ++size_;
    return id;
  }

  template <typename Matches, typename Make>
  uint32_t FindOrInsert(uint32_t hash, Matches matches, Make make) {
    const uint32_t id = Find(hash, matches);
    return id != 0 ? id : Insert(hash, make);
  }

  // Of an id that is there. Shifts later entries back, so that churn leaves no tombstones.
  void Erase(uint32_t hash, uint32_t id) {
    size_t hole = hash & mask_;
    while (entries_[hole].id != id) hole = Next(hole);
    for (size_t at = Next(hole); entries_[at].id != 0; at = Next(at)) {
      const size_t from_home = (at - entries_[at].hash) & mask_;
      if (from_home < ((at - hole) & mask_)) continue;
      entries_[hole] = entries_[at];
      hole = at;
    }
    entries_[hole].id = 0;
    --size_;
  }

 private:
  static constexpr size_t kSmall = 8192;

  struct Entry {
    uint32_t hash;
    uint32_t id;  // 0 if the entry is empty.
  };

  // Each collision is a mispredicted branch. A small index can afford to have few.
  bool Roomy() const { return (mask_ < kSmall ? 4 : 2) * size_ < mask_; }
  size_t Next(size_t at) const { return (at + 1) & mask_; }

  void Place(Entry entry) {
    size_t at = entry.hash & mask_;
    while (entries_[at].id != 0) at = Next(at);
    entries_[at] = entry;
  }

  [[gnu::cold, gnu::noinline]] bool Double() {
    const Discreet discreet;
    Entry* const old = entries_;
    const size_t old_length = old != nullptr ? mask_ + 1 : 0;
    const size_t length = old != nullptr ? 2 * old_length : 64;
    auto* const fresh = static_cast<Entry*>(std::calloc(length, sizeof(Entry)));
    if (fresh == nullptr) return false;
    entries_ = fresh;
    mask_ = length - 1;
    for (size_t i = 0; i < old_length; ++i) {
      if (old[i].id != 0) Place(old[i]);
    }
    std::free(old);
    return true;
  }

  Entry* entries_ = nullptr;
  size_t mask_ = 0;
  size_t size_ = 0;
};

}  // namespace ttmem::ledger
