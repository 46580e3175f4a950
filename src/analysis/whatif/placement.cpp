#include "analysis/whatif/placement.h"

#include <algorithm>

namespace ttmem {
namespace {

constexpr Bytes kUnbounded = Bytes{1} << 60;

// An edited buffer's allocation or free. At one step the frees come first.
struct Turn {
  StepId step;
  bool allocates;
  uint32_t edit;
  auto operator<=>(const Turn&) const = default;
};

std::vector<Turn> TurnsOf(const Edits& edits) {
  std::vector<Turn> turns;
  turns.reserve(2 * edits.size());
  for (uint32_t edit = 0; edit < edits.size(); ++edit) {
    const Life& life = edits[edit].becomes;
    if (life.bytes_per_bank == 0 || life.end <= life.begin) continue;
    turns.push_back({life.begin, true, edit});
    turns.push_back({life.end, false, edit});
  }
  std::ranges::sort(turns);
  return turns;
}

class Placer {
 public:
  Placer(const Schedule& schedule, const PlacementQuery& query)
      : schedule_(schedule), unbounded_(query.unbounded) {
    for (const auto& [job, pool] : schedule.pools) {
      Placement::OfPool& state = result.pools.emplace_back();
      if (std::ranges::count(query.kinds, pool->kind) > 0 && !pool->opaque)
        state.allocator.emplace(unbounded_ ? Range{0, kUnbounded} : AddressRange(*pool));
    }
  }

  Bytes Allocate(const Life& life, StepId step) {
    Placement::OfPool* const pool = Active(life.pool);
    if (pool == nullptr) return 0;
    const std::optional<FirstFit::Placed> placed =
        pool->allocator->Allocate(life.bytes_per_bank, schedule_.FactsOf(life).top_down);
    if (!placed) {
      pool->refused = step;
      return 0;
    }
    pool->moved = pool->moved || placed->address != life.address;
    // All that lies outside the gap in the middle would lie just so in a pool without that gap.
    if (placed->left > kUnbounded / 2)
      pool->needed_bytes_per_bank = std::max(pool->needed_bytes_per_bank, kUnbounded - placed->left);
    return placed->address;
  }

  void Free(const Life& life, Bytes address) {
    if (Placement::OfPool* const pool = Active(life.pool))
      pool->allocator->Free({address, address + life.bytes_per_bank});
  }

  void Launch(const Schedule::Program& program, StepId step) {
    const Placement::OfPool* const pool = Active(program.l1_pool);
    if (pool == nullptr || program.bytes_per_core == 0 || unbounded_) return;
    const Bytes end = schedule_.pools[program.l1_pool].pool->base + program.bytes_per_core;
    const auto margin = static_cast<int64_t>(pool->allocator->lowest_used() - end);
    if (result.least_margin && *result.least_margin <= margin) return;
    result.least_margin = margin;
    result.tightest = step;
  }

  Placement result;

 private:
  Placement::OfPool* Active(uint32_t id) {
    Placement::OfPool& pool = result.pools[id];
    return pool.allocator && pool.refused == kNone ? &pool : nullptr;
  }

  const Schedule& schedule_;
  const bool unbounded_;
};

}  // namespace

bool Placement::refused() const {
  return std::ranges::any_of(pools, [](const OfPool& pool) { return pool.refused != kNone; });
}

Placement Place(const Schedule& schedule, const PlacementQuery& query, const Edits& edits) {
  Placer placer(schedule, query);
  std::vector<bool> edited(schedule.lives.size());
  for (const Edit& edit : edits) {
    if (edit.life != kNone) edited[edit.life] = true;
  }
  std::vector<Bytes> addresses(schedule.lives.size()), edited_addresses(edits.size());
  const std::vector<Turn> turns = TurnsOf(edits);
  auto turn = turns.begin();
  StepId id = 0;
  for (const RunStep& step : schedule.steps) {
    for (; turn != turns.end() && turn->step == id; ++turn) {
      if (turn->allocates) {
        edited_addresses[turn->edit] = placer.Allocate(edits[turn->edit].becomes, id);
      } else {
        placer.Free(edits[turn->edit].becomes, edited_addresses[turn->edit]);
      }
    }
    if (id == query.until) break;
    if (step.type() == EventType::kLaunch) {
      placer.Launch(schedule.programs[step.subject], id);
    } else if (step.type() == EventType::kAllocate && !edited[step.subject]) {
      addresses[step.subject] = placer.Allocate(schedule.lives[step.subject], id);
    } else if (step.type() == EventType::kFree && !edited[step.subject]) {
      placer.Free(schedule.lives[step.subject], addresses[step.subject]);
    }
    ++id;
  }
  return std::move(placer.result);
}

bool IsFaithful(const Schedule& schedule, const Placement& unchanged) {
  for (size_t id = 0; id < unchanged.pools.size(); ++id) {
    const Placement::OfPool& pool = unchanged.pools[id];
    if (pool.allocator && (pool.moved || (pool.refused != kNone) != schedule.pools[id].pool->overfull))
      return false;
  }
  return schedule.whole;
}

}  // namespace ttmem
