// Checks the ledger's totals against the allocator's own, since a hook can be exported and yet never reached.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tracker/symbols.h"

namespace ttmem::tracker {

struct FreeList;

// Room for what get_statistics() returns: four figures, which in old releases a vector follows.
struct Statistics {
  ~Statistics() {}  // NOLINT(modernize-use-equals-default): so that it is returned in place, and not copied.
  uint64_t capacity, allocated, free, largest_free;
  uintptr_t begin, end, limit;
  std::array<uint64_t, 9> spare;
};

struct Totals {
  uint64_t capacity, allocated;  // Per bank.
};
// From the get_statistics() of a list, or from that of an allocator, which takes a BufferType. None if the
// release lacks it.
std::optional<Totals> AskTotals(Symbol function, const void* object, const int* buffer_type = nullptr);

// Says that the figures of these flags of ledger::Missing cannot be relied on, if the process is tracked.
[[gnu::cold, gnu::noinline]] void Doubt(uint32_t missing, std::string_view why) noexcept;

// Of one list whose pool is open. Its methods are for that list's hooks alone, under the allocator's lock.
class Audit {
 public:
  // After each allocation and free, once both the list and the pool have it.
  void Step(const FreeList& list) {
    if (--steps_to_go_ == 0) [[unlikely]] {
      CheckAndPlan(list);
    }
  }
  [[gnu::cold, gnu::noinline]] void Check(const FreeList& list) noexcept;
  // Says that the pool's figures are wrong. There are no more checks.
  [[gnu::cold, gnu::noinline]] void Fail(const FreeList& list) noexcept;
  void Stop() { stopped_ = true; }

  // A list may rightly hold blocks that are not in its pool: copies of a mesh's, or a forked child's
  // parent's.
  static Audit OfInheritedList();
  bool HasStrangers() const { return strangers_ != 0; }
  void AddStranger(uint64_t bytes) { strangers_ += bytes; }
  void RemoveStranger() { fewer_strangers_ = true; }
  void RemoveAllStrangers() { strangers_ = 0; }

 private:
  [[gnu::cold, gnu::noinline]] void CheckAndPlan(const FreeList& list) noexcept;

  uint32_t steps_to_go_ = 1;
  bool stopped_ = false;
  bool fewer_strangers_ = false;  // By how many bytes, the next check will show.
  uint64_t steps_ = 1;            // At the next check.
  uint64_t strangers_ = 0;        // Their bytes.
};

}  // namespace ttmem::tracker
