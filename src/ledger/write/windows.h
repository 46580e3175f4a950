#pragma once

#include <array>
#include <atomic>
#include <map>
#include <vector>

#include "ledger/write/names.h"
#include "ledger/write/shard.h"

namespace ttmem::ledger {

// Measures stretches of the job by chip. Its lock comes after the shards', and before the file's.
class Windows {
 public:
  Windows(File& file, const SharedArray<layout::PoolRecord>& pools,
          const SharedArray<layout::GroupRecord>& groups, const Names& names, std::atomic<uint32_t>& open)
      : header_(file.header()),
        measured_(file, header_.measured),
        pools_(pools),
        groups_(groups),
        names_(names),
        open_(open) {}

  // Call it after each change to a pool's total while a window is open, before the shard's lock is let go.
  [[gnu::noinline]] void Follow(PoolId pool, const layout::Slot* allocated = nullptr);
  // And this before each free. The slot may be null.
  [[gnu::noinline]] void NoteFree(const layout::Slot* slot);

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
    uint64_t used = 0, cached = 0;  // The second is the program cache's part.
    PerWindow<uint64_t> start{}, uncached_start{}, uncached_peak{};
    PerWindow<uint64_t> peak{};
    uint64_t kept = 0;  // Only while a window is read.

    uint64_t uncached() const { return used - std::min(used, cached); }
  };
  struct FollowedPool {
    uint64_t used = 0;  // On each chip.
    std::vector<Memory*> memories;
  };

  // When one kind was highest in a window. The program cache is left out, since what a test adds to that
  // depends on the tests before it.
  struct Summit {
    const Memory* memory = nullptr;
    uint64_t bytes = 0;
    Nanos time = 0;
    std::vector<Buffer> freed;  // Those that were live then, and have gone since.
  };

  bool AddPoolsUpTo(PoolId last);
  Role RoleOf(FactsId facts) const;
  void CountCached(const layout::Slot& slot, int sign);
  void StoreSummits(int window, const Shards& shards);

  layout::Header& header_;
  SharedArray<MeasuredShare> measured_;
  const SharedArray<layout::PoolRecord>& pools_;
  const SharedArray<layout::GroupRecord>& groups_;
  const Names& names_;
  std::atomic<uint32_t>& open_;  // A bit for each. The writer keeps it where each event reads anyway.

  Lock lock_;
  std::map<std::pair<PoolKind, ChipNumber>, Memory> memories_;
  std::vector<FollowedPool> followed_;
  PerWindow<std::array<uint64_t, layout::kShards>> first_events_{};
  PerWindow<std::array<Summit, kPoolKinds>> summits_;
  PerWindow<uint64_t> hazards_before_{};
  PerWindow<int64_t> least_margin_{};
  bool out_of_memory_ = false;
};

}  // namespace ttmem::ledger
