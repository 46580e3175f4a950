#pragma once

#include "ledger/write/file.h"
#include "ledger/write/index.h"
#include "ledger/write/ring.h"
#include "ledger/writer.h"

namespace ttmem::ledger {

// Some of the live buffers, with their events. The caller holds `lock` around every call.
class alignas(layout::kCacheLine) Shard {
 public:
  Shard(File& file, BlockStock& stock, uint32_t number);

  Lock lock;

  uint64_t event_count() const { return ring_.count(); }

  Recorded Allocate(layout::PoolRecord& pool, PoolId pool_id, uint64_t address, uint64_t bytes,
                    uint64_t requested, FactsId facts);
  bool Free(layout::PoolRecord& pool, PoolId pool_id, uint64_t address, FreeCause cause);
  void FreeAll(layout::PoolRecord& pool, PoolId id);

  // Null if no such buffer is live.
  const layout::Slot* Find(PoolId pool, uint64_t address) const;
  // Gives a live buffer other facts, from now on or from the start.
  void Describe(const layout::PoolRecord& pool, PoolId pool_id, uint64_t address, FactsId facts,
                bool from_the_start);

  // Adds an event that leaves the table alone, at the present time.
  void Note(Event event);
  void NoteAt(const Event& event) { ring_.Push(event); }  // Its time was read under the lock.
  // Gives up the shares of a closed pool.
  void DropTallies(PoolId pool);

  template <typename Visit>
  void ForEachBuffer(Visit visit) const {
    for (uint32_t i = 0, size = slots_.size(); i < size; ++i) {
      if (const layout::Slot& slot = slots_[i]; slot.generation != 0) visit(slot);
    }
  }
  template <typename Visit>
  void ForEachBuffer(PoolId pool, Visit visit) const {
    ForEachBuffer([&](const layout::Slot& slot) {
      if (slot.pool == pool) visit(slot);
    });
  }

 private:
  uint32_t SlotOf(PoolId pool, uint64_t address) const;
  uint32_t TakeSlot();
  void Evict(layout::PoolRecord& pool, PoolId pool_id, uint64_t address);
  uint32_t AddTally(PoolId pool, FactsId facts);
  uint32_t TallyOf(PoolId pool, FactsId facts);
  void Count(uint32_t tally, const layout::PoolRecord& pool, uint64_t bytes, int sign,
             bool at_peak_too = false);

  const uint32_t number_;
  uint32_t free_slot_ = 0;  // Ids: the heads of two lists.
  uint32_t free_tally_ = 0;
  Ring ring_;
  layout::ShardPulse& pulse_;
  Losses& losses_;
  Index slot_index_;   // By address and pool.
  Index tally_index_;  // By facts and pool.
  SharedArray<layout::Slot> slots_;
  SharedArray<layout::Tally> tallies_;
};

using Shards = std::array<Shard, layout::kShards>;

}  // namespace ttmem::ledger
