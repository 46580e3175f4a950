#include "ledger/write/windows.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace ttmem::ledger {
namespace {

uint64_t CountHazards(const layout::Pulse& pulse) { return Load(pulse.hazards[0]) + Load(pulse.hazards[1]); }

bool IsTheRuntimes(const layout::Node* role) {
  return role != nullptr && (role->position == static_cast<uint64_t>(Role::kProgramCache) ||
                             role->position == static_cast<uint64_t>(Role::kTrace));
}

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

void Windows::Follow(PoolId id) {
  const Hold hold(lock_);
  if (!AddPoolsUpTo(id)) return;
  FollowedPool& pool = followed_[id - 1];
  const uint64_t used = Load(pools_[id - 1].used) * pools_[id - 1].shape.banks;
  for (Memory* memory : pool.memories) {
    memory->used += used - pool.used;
    for (uint64_t& peak : memory->peak) peak = std::max(peak, memory->used);
  }
  pool.used = used;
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
  for (auto& [key, memory] : memories_) memory.start[window] = memory.peak[window] = memory.used;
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
      if (IsTheRuntimes(names_.FindFact(buffer.facts, NodeKind::kRole))) return;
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
    use.kept_bytes = std::max(use.kept_bytes, std::exchange(memory.kept, 0));
  }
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
