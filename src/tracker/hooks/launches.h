#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <optional>

#include "tracker/hooks/registry.h"

namespace ttmem::tracker {

// What each program's last launch reported, kept for its next. The host's caches are cold after each op, so
// a launch costs as much as the lines that it touches: an entry is one, and reading it takes no lock.
class LaunchCache {
 public:
  struct Launch {
    const void* device;
    const ledger::Writer* writer;
    ledger::Launch report;
  };

  void Prefetch(const void* program) const { __builtin_prefetch(&entries_[Place(program)]); }

  // A launch of this program is under way, so nobody else is adding it: if the entry names it before and
  // after the copy, the copy is whole.
  std::optional<Launch> Find(const void* program) const {
    const Entry& entry = entries_[Place(program)];
    if (entry.program.load(std::memory_order_acquire) != program) return std::nullopt;
    Words words;
    for (size_t i = 0; i < words.size(); ++i) words[i] = entry.words[i].load(std::memory_order_acquire);
    if (entry.program.load(std::memory_order_relaxed) != program) return std::nullopt;
    return std::bit_cast<Launch>(words);
  }

  // These three need the registry's lock.
  void Add(const void* program, const Launch& launch) {
    Entry& entry = entries_[Place(program)];
    entry.program = nullptr;
    const auto words = std::bit_cast<Words>(launch);
    for (size_t i = 0; i < words.size(); ++i) entry.words[i].store(words[i], std::memory_order_release);
    entry.program = program;
  }
  void Forget(const void* program) {
    if (Entry& entry = entries_[Place(program)]; entry.program == program) entry.program = nullptr;
  }
  void Clear() {
    for (Entry& entry : entries_) {
      if (entry.program != nullptr) entry.program = nullptr;  // An unused page stays without memory.
    }
  }

 private:
  static constexpr size_t kEntries = 8192, kWords = sizeof(Launch) / sizeof(uint64_t);
  using Words = std::array<uint64_t, kWords>;

  struct alignas(64) Entry {
    std::atomic<const void*> program;
    std::array<std::atomic<uint64_t>, kWords> words;
  };
  static_assert(sizeof(Entry) == 64 && std::has_unique_object_representations_v<Launch>);

  static size_t Place(const void* program) { return HashOf(program) % kEntries; }

  std::array<Entry, kEntries> entries_{};
};

}  // namespace ttmem::tracker
