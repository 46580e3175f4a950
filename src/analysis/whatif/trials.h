// What runs of one job at several values tell of the values that have not been run.
#pragma once

#include "analysis/diff.h"
#include "analysis/whatif/fit.h"
#include "analysis/whatif/search.h"

namespace ttmem {

struct Trial {
  int64_t index = 0;  // In its range.
  Run run;
  Fit fit;
};

// The highest index that is expected to fit, between the search's bounds. None if the trials do not tell.
std::optional<int64_t> PredictLargest(std::span<const Trial> trials, const Search& search);

// Whether they all allocated the very same buffers, as far as their peaks show.
bool AreAlike(std::span<const Trial> trials);

// How one kind's peak grows from the lowest value to those around the answer.
struct Cost {
  const Trial *from = nullptr, *to = nullptr;
  PeakChange change;  // Its sites are those that grow, the fastest first.
};
// Of the kind that runs out, or else of DRAM. None without two whole runs that differ.
std::optional<Cost> FindCost(std::span<const Trial> trials, const Search& search, const Grouping& grouping);

}  // namespace ttmem
