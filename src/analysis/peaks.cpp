#include "analysis/peaks.h"

#include <algorithm>

#include "analysis/failures.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

namespace ttmem {
namespace {

struct PoolOnChip {
  const Job* job;
  const Pool* pool;
};

// What a run has of one kind on one chip.
struct ChipPools {
  Bytes peak_bytes = 0;
  std::vector<PoolOnChip> pools;
};

ChipPools BusiestChip(const Run& run, Kind kind) {
  std::map<std::string, ChipPools> chips;
  for (const Job& job : run.jobs) {
    for (const Pool& pool : job.pools) {
      if (pool.kind != kind || pool.peak_bytes == 0) continue;
      for (const uint32_t chip : pool.chips) {
        ChipPools& entry = chips[ChipKey(job.id, job.chips[chip])];
        const Bytes of_all_pools = job.footprints[chip].memory[kind].peak_bytes.value_or(0);
        entry.peak_bytes = std::max({entry.peak_bytes, pool.peak_bytes, of_all_pools});
        entry.pools.push_back({&job, &pool});
      }
    }
  }
  const auto busiest = std::max_element(chips.begin(), chips.end(), [](const auto& a, const auto& b) {
    return a.second.peak_bytes < b.second.peak_bytes;
  });
  return busiest == chips.end() ? ChipPools{} : busiest->second;
}

void TakeFigures(Peak& peak, const Footprint& footprint) {
  const Usage& usage = footprint.memory[peak.kind];
  // A process whose figures are unknown leaves the peak of the others a lower bound.
  peak.quality = std::max(peak.quality, std::min(usage.peak_quality(), Quality::kLossy));
  if (usage.peak_bytes > peak.bytes) {
    peak.bytes = usage.peak_bytes;
    peak.capacity_bytes = usage.capacity_bytes;
  }
}

bool OpenAt(const PoolOnChip& entry, Nanos time) {
  const Nanos closed = entry.pool->closed.value_or(entry.job->as_of);
  return entry.pool->opened <= time && time <= closed;
}

}  // namespace

Peak FindPeak(const Run& run, Kind kind, const Grouping& grouping) {
  Peak peak{.kind = kind,
            .quality = run.unseen.empty() ? Quality::kExact : Quality::kLossy,
            .cut_short = DiedOfMemory(run)};
  // Only the snapshot has the sum over jobs that share a chip.
  if (run.jobs.size() > 1) {
    for (const Chip& chip : run.snapshot.chips) TakeFigures(peak, chip.footprint);
  }
  for (const Job& job : run.jobs) {
    peak.quality = std::max(peak.quality, std::min(job.quality, Quality::kLossy));  // It may have no chip.
    for (const Footprint& footprint : job.footprints) TakeFigures(peak, footprint);
  }

  const ChipPools chip = BusiestChip(run, kind);
  if (chip.pools.empty()) return peak;
  const PoolOnChip& largest = *std::max_element(
      chip.pools.begin(), chip.pools.end(),
      [](const PoolOnChip& a, const PoolOnChip& b) { return a.pool->peak_bytes < b.pool->peak_bytes; });
  peak.bytes = std::max(peak.bytes.value_or(0), chip.peak_bytes);
  peak.job = largest.job;
  peak.pool = largest.pool;

  Tally tally(grouping);
  const bool shared = *peak.bytes > largest.pool->peak_bytes;
  for (const PoolOnChip& entry : chip.pools) {
    if (entry.pool != largest.pool && !(shared && OpenAt(entry, largest.pool->peak_time))) continue;
    for (const Share& share : entry.pool->at_peak) tally.Add(*entry.job, share);
  }
  peak.simultaneous = !shared;
  peak.holders = tally.LargestFirst();
  return peak;
}

Grouping FixHelpers(const Run& one, const Run& other, const Grouping& asked) {
  std::set<std::string> helpers, callerless;
  for (const Run* run : std::set{&one, &other}) {
    for (const Kind kind : kKinds) {
      for (const Holder& holder : FindPeak(*run, kind, asked).holders) {
        const Role role = holder.site->role;
        for (const Frame* frame : holder.passed) helpers.insert(HelperKey(*frame, role));
        // A stored report has no frames beyond those that it shows.
        if (holder.site->frames.size() == 1) callerless.insert(HelperKey(holder.site->frames.front(), role));
      }
    }
  }
  std::erase_if(helpers, [&](const std::string& key) { return callerless.contains(key); });
  return {.skip_frames = asked.skip_frames, .helpers = std::move(helpers)};
}

Budget ParseBudget(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) {
    throw UsageError("'" + std::string(text) + "' is not a budget; write it like dram=8GiB");
  }
  return {ParseKind(Trim(text.substr(0, equals))), ParseBytes(text.substr(equals + 1))};
}

std::vector<BudgetResult> CheckBudgets(const Run& run, const std::vector<Budget>& budgets,
                                       const Grouping& grouping) {
  std::vector<BudgetResult> results;
  results.reserve(budgets.size());
  for (const Budget& budget : budgets) results.push_back({budget, FindPeak(run, budget.kind, grouping)});
  return results;
}

int ExitStatus(const Verdicts& verdicts) {
  constexpr int kOver = 3, kNotChecked = 1;
  const auto& [budgets, margin] = verdicts;
  if (std::ranges::any_of(budgets, &BudgetResult::over) || (margin && margin->under())) return kOver;
  return std::ranges::all_of(budgets, &BudgetResult::within) && (!margin || margin->within()) ? 0
                                                                                              : kNotChecked;
}

}  // namespace ttmem
