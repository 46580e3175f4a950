#include "ledger/write/shard.h"

namespace ttmem::ledger {
namespace {

Event EventOf(EventKind kind, const layout::Slot& buffer, uint32_t slot_id, Nanos time, uint8_t detail = 0) {
  return {time,        buffer.address, buffer.bytes_per_bank, buffer.requested_bytes,
          buffer.pool, buffer.site,    slot_id - 1,           kind,
          detail};
}

}  // namespace

Shard::Shard(File& file, BlockStock& stock, uint32_t number)
    : number_(number),
      ring_(stock, file.header().pulse.shards[number], number),
      pulse_(file.header().pulse.shards[number]),
      losses_(file.header().pulse.losses),
      slots_(file, file.header().slots[number]),
      tallies_(file, file.header().tallies[number]) {}

inline uint32_t Shard::TakeSlot() {
  if (free_slot_ == 0) return slots_.Append({});
  return std::exchange(free_slot_, slots_[free_slot_ - 1].link);
}

inline uint32_t Shard::TallyOf(PoolId pool, SiteId site) {
  if (const Index::Entry* entry = tally_index_.Find(site, pool)) [[likely]] {
    return entry->id;
  }
  uint32_t id = 0;
  if (tally_index_.Reserve()) {
    id = free_tally_ != 0 ? std::exchange(free_tally_, tallies_[free_tally_ - 1].site) : tallies_.Append({});
  }
  if (id == 0) {
    Add(losses_.details, 1);
    return 0;
  }
  tallies_[id - 1] = {.site = site};
  Publish(tallies_[id - 1].pool, pool);
  tally_index_.Insert(site, pool, id);
  return id;
}

// Comes before the change to the pool's total, so that it saves the figures of the peak that the change may
// replace.
inline void Shard::Count(uint32_t tally_id, const layout::PoolRecord& pool, uint64_t bytes, int sign) {
  if (tally_id == 0) return;
  layout::Tally& tally = tallies_[tally_id - 1];
  if (const uint64_t peak = Load(pool.peak); tally.saved_at_peak != peak) {
    tally.saved_bytes = tally.bytes;
    tally.saved_count = tally.count;
    Announce(tally.saved_at_peak, peak);
  }
  tally.bytes += sign * bytes;
  tally.count += sign;
}

uint64_t Shard::Allocate(layout::PoolRecord& pool, layout::Slot buffer) {
  if (slot_index_.Find(buffer.address, buffer.pool) != nullptr) [[unlikely]] {
    Free(pool, buffer.pool, buffer.address, kFreedByReuse);
    Add(losses_.reused_addresses, 1);
  }
  const uint32_t id = slot_index_.Reserve() ? TakeSlot() : 0;
  if (id == 0) [[unlikely]] {
    Add(losses_.buffers, 1);
    return 0;
  }
  buffer.link = TallyOf(buffer.pool, buffer.site);
  buffer.generation = layout::Slot::Generation(number_, ring_.count());
  buffer.time = Now();  // Under the lock, so that each ring is in time order.
  pulse_.last_allocation = buffer.time;

  ring_.Push(EventOf(EventKind::kAllocate, buffer, id, buffer.time));
  slots_[id - 1] = buffer;
  slot_index_.Insert(buffer.address, buffer.pool, id);
  Count(buffer.link, pool, buffer.bytes_per_bank, +1);
  const uint64_t total = Add(pool.used, buffer.bytes_per_bank);
  if (Raise(pool.peak, total)) Publish(pool.peak_time, buffer.time);
  return total;
}

bool Shard::Free(layout::PoolRecord& pool, PoolId id, uint64_t address, FreeCause cause) {
  Index::Entry* const entry = slot_index_.Find(address, id);
  if (entry == nullptr) return false;
  layout::Slot& slot = slots_[entry->id - 1];

  ring_.Push(EventOf(EventKind::kFree, slot, entry->id, Now(), cause));
  slot.generation = 0;
  Count(slot.link, pool, slot.bytes_per_bank, -1);
  slot.link = std::exchange(free_slot_, entry->id);
  slot_index_.Erase(entry);
  Subtract(pool.used, slot.bytes_per_bank);
  return true;
}

void Shard::FreeAll(layout::PoolRecord& pool, PoolId id) {
  ForEachBuffer(id, [&](const layout::Slot& slot) { Free(pool, id, slot.address, kFreedWithPool); });
}

const layout::Slot* Shard::Find(PoolId pool, uint64_t address) const {
  const Index::Entry* const entry = slot_index_.Find(address, pool);
  return entry != nullptr ? &slots_[entry->id - 1] : nullptr;
}

void Shard::SetLabel(PoolId pool, uint64_t address, StringId label) {
  const uint32_t index = slot_index_.Find(address, pool)->id - 1;
  Note({.id = label, .slot = index, .kind = EventKind::kLabel});
  slots_[index].label = label;
}

Nanos Shard::Note(Event event) {
  event.time = Now();
  ring_.Push(event);
  return event.time;
}

void Shard::DropTallies(PoolId pool) {
  for (uint32_t i = 0, size = tallies_.size(); i < size; ++i) {
    layout::Tally& tally = tallies_[i];
    if (tally.pool != pool) continue;
    tally_index_.Erase(tally_index_.Find(tally.site, pool));
    Announce(tally.pool, 0);
    tally.site = std::exchange(free_tally_, i + 1);
  }
}

}  // namespace ttmem::ledger
