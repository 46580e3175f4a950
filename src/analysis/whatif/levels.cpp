#include "analysis/whatif/levels.h"

#include <algorithm>
#include <map>
#include <set>

namespace ttmem {
namespace {

constexpr size_t kBlock = 128;

std::set<std::vector<uint32_t>> PoolsOnEachChip(const Schedule& schedule, Kind kind) {
  std::map<std::string, std::vector<uint32_t>> by_chip;
  for (uint32_t id = 0; id < schedule.pools.size(); ++id) {
    const auto& [job, pool] = schedule.pools[id];
    if (pool->kind != kind) continue;
    for (const uint32_t chip : pool->chips) by_chip[ChipKey(job->id, job->chips[chip])].push_back(id);
  }
  // A chip's own pool is mostly empty, and must not tell it from the others of its mesh.
  std::set<std::vector<uint32_t>> distinct;
  for (auto& [key, pools] : by_chip) {
    std::vector<uint32_t> used = pools;
    std::erase_if(used, [&](uint32_t id) { return schedule.pools[id].pool->peak_bytes == 0; });
    distinct.insert(used.empty() ? pools : used);
  }
  return distinct;
}

}  // namespace

Levels::Levels(const Schedule& schedule, Kind kind) : schedule_(schedule) {
  std::vector<std::vector<size_t>> chips_of_pool(schedule.pools.size());
  for (const std::vector<uint32_t>& pools : PoolsOnEachChip(schedule, kind)) {
    chips_.push_back({std::vector<bool>(schedule.pools.size())});
    for (const uint32_t pool : pools) {
      chips_.back().has_pool[pool] = true;
      chips_of_pool[pool].push_back(chips_.size() - 1);
    }
  }
  for (StepId id = 0; id < schedule.size(); ++id) {
    const RunStep step = schedule.steps[id];
    if (step.type() > EventType::kFree) continue;
    const Life& life = schedule.lives[step.subject];
    for (const size_t place : chips_of_pool[life.pool]) {
      Chips& chips = chips_[place];
      const Bytes before = chips.levels.empty() ? 0 : chips.levels.back(), bytes = schedule.UsedBytes(life);
      const Bytes level = step.type() == EventType::kAllocate ? before + bytes : before - bytes;
      if (chips.levels.size() % kBlock == 0) chips.highest_of_block.push_back(0);
      chips.highest_of_block.back() = std::max(chips.highest_of_block.back(), level);
      chips.steps.push_back(id);
      chips.levels.push_back(level);
      if (level > peak_) std::tie(peak_, peak_step_) = std::pair(level, id);
    }
  }
}

Bytes Levels::Chips::Highest(StepId from, StepId until) const {
  size_t next = std::ranges::upper_bound(steps, from) - steps.begin();
  Bytes highest = next > 0 ? levels[next - 1] : 0;
  while (next < steps.size() && steps[next] < until) {
    const bool whole_block =
        next % kBlock == 0 && next + kBlock <= steps.size() && steps[next + kBlock - 1] < until;
    highest = std::max(highest, whole_block ? highest_of_block[next / kBlock] : levels[next]);
    next += whole_block ? kBlock : 1;
  }
  return highest;
}

Bytes Levels::PeakWith(const Edits& edits) const {
  Bytes peak = 0;
  for (const Chips& chips : chips_) {
    std::vector<std::pair<StepId, Bytes>> shifts{{kNone, 0}};  // Modulo 2^64.
    const auto add = [&](const Life& life, Bytes sign) {
      if (!chips.has_pool[life.pool] || life.end <= life.begin) return;
      shifts.emplace_back(life.begin, sign * schedule_.UsedBytes(life));
      shifts.emplace_back(life.end, -sign * schedule_.UsedBytes(life));
    };
    for (const Edit& edit : edits) {
      if (edit.life != kNone) add(schedule_.lives[edit.life], -1);
      add(edit.becomes, 1);
    }
    std::ranges::sort(shifts);
    StepId from = 0;
    Bytes shifted = 0;
    for (const auto& [step, shift] : shifts) {
      if (step > from) peak = std::max(peak, chips.Highest(from, step) + shifted);
      from = step;
      shifted += shift;
    }
  }
  return peak;
}

}  // namespace ttmem
