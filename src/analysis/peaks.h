// The most that a run held of each kind of memory, who held it, and whether that was within a budget.
#pragma once

#include <utility>

#include "analysis/ops.h"

namespace ttmem {

// On the chip where it was highest.
struct Peak {
  Kind kind = Kind::kDram;
  std::optional<Bytes> bytes, capacity_bytes;  // No bytes if nothing was tracked.
  Quality quality = Quality::kExact;
  const Job* job = nullptr;  // These two have the largest share of it; null if nothing was allocated.
  const Pool* pool = nullptr;
  std::vector<Holder> holders;
  // False if several pools shared the chip. Each is then listed as it was at its own peak, so the holders
  // may add up to more than `bytes`.
  bool simultaneous = true;
  bool cut_short = false;  // The run stopped before it could show how high it goes.
  bool certain() const { return quality == Quality::kExact && !cut_short; }
};
Peak FindPeak(const Run& run, Kind kind, const Grouping& grouping = {});

// A grouping that always looks past the lines that `asked` would look past at any peak of these runs.
Grouping FixHelpers(const Run& one, const Run& other, const Grouping& asked);

struct Budget {
  Kind kind = Kind::kDram;
  Bytes limit_bytes = 0;  // For each chip.
};
// "dram=8GiB". Throws a UsageError.
Budget ParseBudget(std::string_view text);

struct BudgetResult {
  Budget budget;
  Peak peak;
  bool over() const { return peak.bytes.value_or(0) > budget.limit_bytes; }
  // Neither of the two holds if anything could have been missed.
  bool within() const { return peak.bytes && !over() && peak.certain(); }
};
std::vector<BudgetResult> CheckBudgets(const Run& run, const std::vector<Budget>& budgets,
                                       const Grouping& grouping = {});

struct MarginResult {
  Bytes limit_bytes = 0;  // For each core.
  LeastMargin least;
  bool under() const {
    return least.margin != nullptr && std::cmp_less(least.margin->bytes_per_core, limit_bytes);
  }
  bool within() const { return least.exact && !under(); }
};

// How a run fared against all the limits that it was given.
struct Verdicts {
  std::vector<BudgetResult> budgets;
  std::optional<MarginResult> margin;
};
// The exit status: 3 if any is exceeded, or else 1 if any could not be checked.
int ExitStatus(const Verdicts& verdicts);

}  // namespace ttmem
