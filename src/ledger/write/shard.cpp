#include "ledger/write/shard.h"

#include <utility>

namespace ttmem::ledger {

Shard::Shard(File& file, BlockStock& stock, uint32_t number)
    : number_(number),
      ring_(stock, file.header().pulse.shards[number], number),
      pulse_(file.header().pulse.shards[number]),
      losses_(file.header().pulse.losses),
      slots_(file, file.header().slots[number]),
      tallies_(file, file.header().tallies[number]) {}

inline uint32_t Shard::SlotOf(PoolId pool, uint64_t address) const {
  return slot_index_.Find(Hash(address, pool), [&](uint32_t id) {
    return slots_[id - 1].address == address && slots_[id - 1].pool == pool;
  });
}

inline uint32_t Shard::TakeSlot() {
  return free_slot_ != 0 ? std::exchange(free_slot_, slots_[free_slot_ - 1].link) : slots_.Append({});
}

[[gnu::cold, gnu::noinline]] uint32_t Shard::AddTally(PoolId pool, FactsId facts) {
  const uint32_t id = tally_index_.Insert(Hash(facts, pool), [&] {
    return free_tally_ != 0 ? std::exchange(free_tally_, tallies_[free_tally_ - 1].facts)
                            : tallies_.Append({});
  });
  if (id == 0) {
    Add(losses_.details, 1);
    return 0;
  }
  tallies_[id - 1] = {.facts = facts};
  Publish(tallies_[id - 1].pool, pool);
  return id;
}

inline uint32_t Shard::TallyOf(PoolId pool, FactsId facts) {
  const uint32_t found = tally_index_.Find(Hash(facts, pool), [&](uint32_t id) {
    return tallies_[id - 1].facts == facts && tallies_[id - 1].pool == pool;
  });
  return found != 0 ? found : AddTally(pool, facts);
}

// Comes before the change to the pool's total, so that it saves the figures of the peak that the change may
// replace.
inline void Shard::Count(uint32_t tally_id, const layout::PoolRecord& pool, uint64_t bytes, int sign,
                         bool at_peak_too) {
  if (tally_id == 0) return;
  layout::Tally& tally = tallies_[tally_id - 1];
  if (const uint64_t peak = Load(pool.peak); tally.saved_at_peak != peak) {
    tally.saved_bytes = tally.bytes;
    tally.saved_count = tally.count;
    Announce(tally.saved_at_peak, peak);
  }
  tally.bytes += sign * bytes;
  tally.count += sign;
  if (!at_peak_too) return;
  tally.saved_bytes += sign * bytes;
  tally.saved_count += sign;
}

[[gnu::cold, gnu::noinline]] void Shard::Evict(layout::PoolRecord& pool, PoolId pool_id, uint64_t address) {
  Free(pool, pool_id, address, kFreedByReuse);
  Add(losses_.reused_addresses, 1);
}

// The clock is read under the lock, so that each ring is in time order. It is the slowest step of an event,
// so the likeliest cache miss is started just before it.
Recorded Shard::Allocate(layout::PoolRecord& pool, PoolId pool_id, uint64_t address, uint64_t bytes,
                         uint64_t requested, FactsId facts) {
  const uint32_t hash = Hash(address, pool_id);
  slot_index_.Prefetch(hash);
  tally_index_.Prefetch(Hash(facts, pool_id));
  Nanos now = Now();
  const bool reused = SlotOf(pool_id, address) != 0;
  if (reused) [[unlikely]] {
    Evict(pool, pool_id, address);
    now = Now();
  }
  const uint32_t id = slot_index_.Insert(hash, [&] { return TakeSlot(); });
  if (id == 0) [[unlikely]] {
    Add(losses_.buffers, 1);
    return Recorded::kNo;
  }
  const uint32_t tally = TallyOf(pool_id, facts);
  const uint64_t generation = layout::Slot::Generation(number_, ring_.count());
  pulse_.last_allocation = now;

  ring_.Push({now, address, bytes, requested, pool_id, facts, id - 1, EventKind::kAllocate});
  slots_[id - 1] = {generation, address, bytes, requested, now, pool_id, facts, 0, tally};
  Count(tally, pool, bytes, +1);
  const uint64_t total = Add(pool.used, bytes);
  if (Raise(pool.peak, total)) Publish(pool.peak_time, now);
  return reused ? Recorded::kOverAnother : Recorded::kYes;
}

bool Shard::Free(layout::PoolRecord& pool, PoolId pool_id, uint64_t address, FreeCause cause) {
  const uint32_t hash = Hash(address, pool_id);
  uint32_t id = slot_index_.Find(hash, [](uint32_t) { return true; });  // All but surely the right one.
  if (id == 0) return false;
  layout::Slot* found = &slots_[id - 1];
  __builtin_prefetch(&found->generation, 1);
  __builtin_prefetch(tallies_.Find(found->link), 1);
  const Nanos now = Now();
  if (found->address != address || found->pool != pool_id) [[unlikely]] {
    id = SlotOf(pool_id, address);
    if (id == 0) return false;
    found = &slots_[id - 1];
  }
  layout::Slot& slot = *found;

  ring_.Push({now, address, slot.bytes_per_bank, slot.requested_bytes, pool_id, slot.facts, id - 1,
              EventKind::kFree, cause});
  slot.generation = 0;
  Count(slot.link, pool, slot.bytes_per_bank, -1);
  Subtract(pool.used, slot.bytes_per_bank);
  slot.link = std::exchange(free_slot_, id);
  slot_index_.Erase(hash, id);
  return true;
}

void Shard::FreeAll(layout::PoolRecord& pool, PoolId id) {
  ForEachBuffer(id, [&](const layout::Slot& slot) { Free(pool, id, slot.address, kFreedWithPool); });
}

const layout::Slot* Shard::Find(PoolId pool, uint64_t address) const {
  return slots_.Find(SlotOf(pool, address));
}

void Shard::Describe(const layout::PoolRecord& pool, PoolId pool_id, uint64_t address, FactsId facts,
                     bool from_the_start) {
  const uint32_t index = SlotOf(pool_id, address) - 1;
  layout::Slot& slot = slots_[index];
  if (slot.facts == facts) return;
  const uint32_t tally = TallyOf(pool_id, facts);

  ring_.Push({Now(), address, slot.bytes_per_bank, slot.facts, pool_id, facts, index, EventKind::kDescribe});
  slot.facts = facts;
  const bool at_peak_too = from_the_start && slot.time <= Load(pool.peak_time);
  Count(std::exchange(slot.link, tally), pool, slot.bytes_per_bank, -1, at_peak_too);
  Count(tally, pool, slot.bytes_per_bank, +1, at_peak_too);
}

void Shard::Note(Event event) {
  event.time = Now();
  ring_.Push(event);
}

void Shard::DropTallies(PoolId pool) {
  for (uint32_t i = 0, size = tallies_.size(); i < size; ++i) {
    layout::Tally& tally = tallies_[i];
    if (tally.pool != pool) continue;
    tally_index_.Erase(Hash(tally.facts, pool), i + 1);
    Announce(tally.pool, 0);
    tally.facts = std::exchange(free_tally_, i + 1);
  }
}

}  // namespace ttmem::ledger
