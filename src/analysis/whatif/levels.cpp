#include "analysis/whatif/levels.h"

#include <algorithm>
#include <map>
#include <set>

namespace ttmem {
namespace {

constexpr StepId kBlock = 512;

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
      chips.highest_of_block.resize(id / kBlock + 1, before);
      chips.highest_of_block.back() = std::max(chips.highest_of_block.back(), level);
      chips.steps.push_back(id);
      chips.levels.push_back(level);
      if (level > peak_) std::tie(peak_, peak_step_) = std::pair(level, id);
    }
  }
}

Bytes Levels::Chips::Highest(StepId from, StepId until, Bytes floor) const {
  Bytes highest = 0;
  // After the last block nothing is live.
  for (StepId block = from / kBlock; block < highest_of_block.size() && block * kBlock < until; ++block) {
    if (highest_of_block[block] <= std::max(highest, floor)) continue;
    const StepId begin = std::max(from, block * kBlock), end = std::min(until, (block + 1) * kBlock);
    size_t next = std::ranges::upper_bound(steps, begin) - steps.begin();
    if (next > 0) highest = std::max(highest, levels[next - 1]);
    for (; next < steps.size() && steps[next] < end; ++next) highest = std::max(highest, levels[next]);
  }
  return highest;
}

Bytes Levels::PeakWith(const Edits& edits) const {
  int64_t peak = 0;
  for (const Chips& chips : chips_) {
    const auto bytes_of = [&](const Life& life) {
      return chips.has_pool[life.pool] && life.begin < life.end
                 ? static_cast<int64_t>(schedule_.UsedBytes(life))
                 : 0;
    };
    std::vector<std::pair<StepId, int64_t>> shifts{{kNone, 0}};
    shifts.reserve(3 * edits.size() + 1);
    int64_t at_old_peak = 0;
    const auto shift = [&](StepId step, int64_t bytes) {
      if (bytes != 0) shifts.emplace_back(step, bytes);
      if (step <= peak_step_) at_old_peak += bytes;
    };
    for (const Edit& edit : edits) {
      const Life &now = edit.life != kNone ? schedule_.lives[edit.life] : edit.becomes, &then = edit.becomes;
      const int64_t gone = edit.life != kNone ? bytes_of(now) : 0;
      shift(now.begin, bytes_of(then) - gone);
      shift(now.end, gone);
      shift(then.end, -bytes_of(then));
    }
    std::ranges::sort(shifts);
    // The new peak is seldom far from the old one, and then next to all blocks can be passed over.
    if (peak_step_ != kNone)
      peak = std::max(peak, static_cast<int64_t>(chips.Highest(peak_step_, peak_step_ + 1)) + at_old_peak);
    StepId from = 0;
    int64_t shifted = 0;
    for (const auto& [step, bytes] : shifts) {
      if (step > from)
        peak = std::max(
            peak,
            static_cast<int64_t>(chips.Highest(from, step, std::max<int64_t>(peak - shifted, 0))) + shifted);
      from = step;
      shifted += bytes;
    }
  }
  return peak;
}

}  // namespace ttmem
