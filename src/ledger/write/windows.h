#pragma once

#include <array>
#include <atomic>
#include <map>
#include <vector>

#include "ledger/write/names.h"
#include "ledger/write/shard.h"

namespace ttmem::ledger {

// Measures stretches of the job by chip. Its lock comes after the shards', and no other is taken under it.
class Windows {
 public:
  Windows(const SharedArray<layout::PoolRecord>& pools, const SharedArray<layout::GroupRecord>& groups,
          const Names& names, std::atomic<uint32_t>& open)
      : pools_(pools), groups_(groups), names_(names), open_(open) {}

  // Call it after each change to a pool's total while a window is open, before the shard's lock is let go.
  [[gnu::noinline]] void Follow(PoolId pool);

  [[gnu::noinline]] void NoteMargin(int64_t margin);

  // These two need every shard's lock.
  std::optional<int> Open(const Shards& shards, const layout::Pulse& pulse);
  WindowFigures Read(int window, const Shards& shards, const layout::Pulse& pulse);
  void Close(int window);

 private:
  template <typename T>
  using PerWindow = std::array<T, Writer::kMaxWindows>;

  // One kind of memory on one chip.
  struct Memory {
    uint64_t used = 0;
    PerWindow<uint64_t> start{};
    PerWindow<uint64_t> peak{};
    uint64_t kept = 0;  // Only while a window is read.
  };
  struct FollowedPool {
    uint64_t used = 0;  // On each chip.
    std::vector<Memory*> memories;
  };

  bool AddPoolsUpTo(PoolId last);

  const SharedArray<layout::PoolRecord>& pools_;
  const SharedArray<layout::GroupRecord>& groups_;
  const Names& names_;
  std::atomic<uint32_t>& open_;  // A bit for each. The writer keeps it where each event reads anyway.

  Lock lock_;
  std::map<std::pair<PoolKind, ChipNumber>, Memory> memories_;
  std::vector<FollowedPool> followed_;
  PerWindow<std::array<uint64_t, layout::kShards>> first_events_{};
  PerWindow<uint64_t> hazards_before_{};
  PerWindow<int64_t> least_margin_{};
  bool out_of_memory_ = false;
};

}  // namespace ttmem::ledger
