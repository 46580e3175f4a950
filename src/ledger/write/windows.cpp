#include "ledger/write/windows.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace ttmem::ledger {
namespace {

uint64_t CountHazards(const layout::Pulse& pulse) { return Load(pulse.hazards[0]) + Load(pulse.hazards[1]); }

}  // namespace

bool Windows::AddPoolsUpTo(PoolId last) try {
  while (followed_.size() < last) {
    const Discreet discreet;
    const layout::Shape& shape = pools_[followed_.size()].shape;
    const layout::GroupRecord* const group = groups_.Find(shape.group);
    const std::string_view chips = names_.Text(group != nullptr ? group->chips : 0);
    FollowedPool pool;
    for (size_t at = 0; at < chips.size(); at += sizeof(ChipNumber)) {
      ChipNumber chip = 0;
      std::memcpy(&chip, &chips[at], sizeof chip);
      pool.memories.push_back(&memories_[{shape.kind, chip}]);
    }
    followed_.push_back(std::move(pool));
  }
  return true;
} catch (const std::bad_alloc&) {
  out_of_memory_ = true;
  return false;
}

Role Windows::RoleOf(FactsId facts) const {
  const layout::Node* const role = names_.FindFact(facts, NodeKind::kRole);
  return role != nullptr ? static_cast<Role>(role->position) : Role::kUnknown;
}

void Windows::CountCached(const layout::Slot& slot, int sign) {
  if (slot.pool > followed_.size() || RoleOf(slot.facts) != Role::kProgramCache) return;
  for (Memory* memory : followed_[slot.pool - 1].memories)
    memory->cached += sign * slot.bytes_per_bank * pools_[slot.pool - 1].shape.banks;
}

void Windows::Follow(PoolId id, const layout::Slot* allocated) {
  const Hold hold(lock_);
  if (!AddPoolsUpTo(id)) return;
  if (allocated != nullptr) CountCached(*allocated, +1);
  FollowedPool& pool = followed_[id - 1];
  const layout::PoolRecord& record = pools_[id - 1];
  const uint64_t used = Load(record.used) * record.shape.banks;
  for (Memory* memory : pool.memories) {
    memory->used += used - pool.used;
    for (int window = 0; allocated != nullptr && window < Writer::kMaxWindows; ++window) {
      memory->peak[window] = std::max(memory->peak[window], memory->used);
      memory->uncached_peak[window] = std::max(memory->uncached_peak[window], memory->uncached());
      Summit& summit = summits_[window][static_cast<size_t>(record.shape.kind)];
      if (memory->uncached() > summit.bytes) summit = {memory, memory->uncached(), allocated->time};
    }
  }
  pool.used = used;
}

void Windows::NoteFree(const layout::Slot* slot) try {
  if (slot == nullptr) return;
  const Hold hold(lock_);
  CountCached(*slot, -1);
  for (int window = 0; window < Writer::kMaxWindows; ++window) {
    Summit& summit = summits_[window][static_cast<size_t>(pools_[slot->pool - 1].shape.kind)];
    if ((open_ >> window & 1) == 0 || slot->time > summit.time) continue;
    const Discreet discreet;
    summit.freed.push_back(layout::Unpack(*slot));
  }
} catch (const std::bad_alloc&) {
  out_of_memory_ = true;
}

void Windows::StoreSummits(int window, const Shards& shards) try {
  const Discreet discreet;
  std::map<std::pair<PoolId, FactsId>, MeasuredShare> shares;
  const auto add = [&](const Buffer& buffer) {
    const Summit& summit = summits_[window][static_cast<size_t>(pools_[buffer.pool - 1].shape.kind)];
    if (buffer.time > summit.time || buffer.pool > followed_.size() ||
        std::ranges::count(followed_[buffer.pool - 1].memories, summit.memory) == 0)
      return;
    MeasuredShare& share = shares[{buffer.pool, buffer.facts}];
    share = {buffer.pool, buffer.facts, share.count + 1, share.bytes_per_bank + buffer.bytes_per_bank};
  };
  for (const Shard& shard : shards)
    shard.ForEachBuffer([&](const layout::Slot& slot) { add(layout::Unpack(slot)); });
  for (const Summit& summit : summits_[window]) std::ranges::for_each(summit.freed, add);

  Announce(header_.measured_count, 0);
  uint32_t count = 0;
  for (const auto& [key, share] : shares) {
    if (count == layout::kMaxMeasured || (count == measured_.size() && measured_.Append({}) == 0)) break;
    measured_[count++] = share;
  }
  Publish(header_.measured_count, count);
} catch (const std::bad_alloc&) {
  out_of_memory_ = true;
}

void Windows::NoteMargin(int64_t margin) {
  const Hold hold(lock_);
  for (int64_t& least : least_margin_) least = std::min(least, margin);
}

std::optional<int> Windows::Open(const Shards& shards, const layout::Pulse& pulse) {
  const int window = std::countr_one(open_.load());
  if (window == Writer::kMaxWindows) return std::nullopt;
  for (PoolId pool = 1; pool <= pools_.size(); ++pool) Follow(pool);
  const Hold hold(lock_);
  for (auto& [key, memory] : memories_) memory.cached = 0;
  for (const Shard& shard : shards)
    shard.ForEachBuffer([&](const layout::Slot& slot) { CountCached(slot, +1); });
  summits_[window] = {};
  for (auto& [key, memory] : memories_) {
    memory.start[window] = memory.peak[window] = memory.used;
    memory.uncached_start[window] = memory.uncached_peak[window] = memory.uncached();
    Summit& summit = summits_[window][static_cast<size_t>(key.first)];
    if (memory.uncached() > summit.bytes) summit = {&memory, memory.uncached(), Now()};
  }
  for (size_t shard = 0; shard < shards.size(); ++shard)
    first_events_[window][shard] = shards[shard].event_count();
  hazards_before_[window] = CountHazards(pulse);
  least_margin_[window] = Margin::kNone;
  open_ |= 1U << window;
  return window;
}

WindowFigures Windows::Read(int window, const Shards& shards, const layout::Pulse& pulse) {
  WindowFigures figures;
  if (window < 0 || window >= Writer::kMaxWindows || (open_ >> window & 1) == 0) return figures;
  const Hold hold(lock_);
  for (const Shard& shard : shards) {
    shard.ForEachBuffer([&](const layout::Slot& slot) {
      const Buffer buffer = layout::Unpack(slot);
      if (buffer.position() < first_events_[window][buffer.shard()] || buffer.pool > followed_.size()) return;
      if (const Role role = RoleOf(buffer.facts); role == Role::kProgramCache || role == Role::kTrace) return;
      for (Memory* memory : followed_[buffer.pool - 1].memories)
        memory->kept += buffer.bytes_per_bank * pools_[buffer.pool - 1].shape.banks;
    });
  }
  for (auto& [key, memory] : memories_) {
    WindowUse& use = figures.kinds[static_cast<size_t>(key.first)];
    const uint64_t start = memory.start[window];
    use.start_bytes = std::max(use.start_bytes, start);
    use.peak_bytes = std::max(use.peak_bytes, memory.peak[window]);
    use.left_bytes = std::max(use.left_bytes, std::max(memory.used, start) - start);
    use.risen_bytes = std::max(use.risen_bytes, memory.uncached_peak[window] - memory.uncached_start[window]);
    use.kept_bytes = std::max(use.kept_bytes, std::exchange(memory.kept, 0));
  }
  StoreSummits(window, shards);
  const bool lost = out_of_memory_ || Load(pulse.losses.buffers) != 0 || Load(pulse.losses.records) != 0;
  for (size_t kind = 0; kind < kPoolKinds; ++kind) {
    const uint32_t doubts = kMissingBuffers | Uncounted(static_cast<PoolKind>(kind));
    figures.kinds[kind].exact = !lost && (Load(pulse.missing) & doubts) == 0;
  }
  if (std::ranges::all_of(figures.kinds, &WindowUse::exact) && (Load(pulse.missing) & kMissingTraces) == 0)
    figures.hazards = CountHazards(pulse) - hazards_before_[window];
  figures.least_margin = least_margin_[window];
  figures.margin_exact =
      figures[PoolKind::kL1].exact && (Load(pulse.missing) & (kMissingLaunches | kMissingTraces)) == 0;
  return figures;
}

void Windows::Close(int window) {
  if (window >= 0 && window < Writer::kMaxWindows) open_ &= ~(1U << window);
}

}  // namespace ttmem::ledger
