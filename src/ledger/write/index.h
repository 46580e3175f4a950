#pragma once

#include <cstdint>
#include <cstdlib>

#include "ledger/write/guest.h"

namespace ttmem::ledger {

constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

constexpr uint64_t Mix(uint64_t a, uint64_t b) {
  const uint64_t product = (a ^ b << 44 ^ b >> 20) * 0xd6e8feb86659fd93;
  return (product ^ product >> 32) * kGoldenRatio;
}

// A hash table from a key and a tag to an id other than 0, in the job's private memory. Unlike the standard
// ones it allocates only to double, and never throws.
class Index {
 public:
  struct Entry {
    uint64_t key;
    uint32_t tag;
    uint32_t id;
  };

  Index() = default;
  Index(const Index&) = delete;
  ~Index() { std::free(entries_); }

  // Null if there is none. Valid until the next change.
  Entry* Find(uint64_t key, uint32_t tag) const {
    if (size_ == 0) return nullptr;
    Entry& entry = Probe(key, tag);
    return entry.id != 0 ? &entry : nullptr;
  }

  // Makes room for one Insert(), if there is memory.
  bool Reserve() { return 2 * size_ < mask_ || Double(); }

  void Insert(uint64_t key, uint32_t tag, uint32_t id) {
    Probe(key, tag) = {key, tag, id};
    ++size_;
  }

  // Shifts later entries back, so that churn leaves no tombstones.
  void Erase(Entry* entry) {
    size_t hole = entry - entries_;
    for (size_t next = (hole + 1) & mask_; entries_[next].id != 0; next = (next + 1) & mask_) {
      const size_t distance = (next - Home(entries_[next].key, entries_[next].tag)) & mask_;
      if (distance < ((next - hole) & mask_)) continue;
      entries_[hole] = entries_[next];
      hole = next;
    }
    entries_[hole].id = 0;
    --size_;
  }

  // For keys that are hashes: the id under `hash` that `matches`, or else the one that `make` returns, which
  // may be 0.
  template <typename Matches, typename Make>
  uint32_t Intern(uint64_t hash, Matches matches, Make make) {
    uint32_t collisions = 0;
    for (; const Entry* entry = Find(hash, collisions); ++collisions) {
      if (matches(entry->id)) return entry->id;
    }
    const uint32_t id = Reserve() ? make() : 0;
    if (id != 0) Insert(hash, collisions, id);
    return id;
  }

 private:
  size_t Home(uint64_t key, uint32_t tag) const { return Mix(key, tag) >> 32 & mask_; }

  Entry& Probe(uint64_t key, uint32_t tag) const {
    for (size_t at = Home(key, tag);; at = (at + 1) & mask_) {
      Entry& entry = entries_[at];
      if (entry.id == 0 || (entry.key == key && entry.tag == tag)) return entry;
    }
  }

  [[gnu::noinline]] bool Double() {
    const Discreet discreet;
    Entry* const old = entries_;
    const size_t old_length = old != nullptr ? mask_ + 1 : 0;
    const size_t length = old != nullptr ? 2 * old_length : 64;
    auto* const fresh = static_cast<Entry*>(std::calloc(length, sizeof(Entry)));
    if (fresh == nullptr) return false;
    entries_ = fresh;
    mask_ = length - 1;
    for (size_t i = 0; i < old_length; ++i) {
      if (old[i].id != 0) Probe(old[i].key, old[i].tag) = old[i];
    }
    std::free(old);
    return true;
  }

  Entry* entries_ = nullptr;
  size_t mask_ = 0;
  size_t size_ = 0;
};

}  // namespace ttmem::ledger
