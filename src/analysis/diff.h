// Compares what two runs held at their peaks, site by site, though their code was edited or moved in between.
#pragma once

#include "analysis/peaks.h"

namespace ttmem {

struct SiteChange {
  Holder before, after;  // One of them has no site if only the other run held anything there.
  const Site& site() const { return after.site != nullptr ? *after.site : *before.site; }
  bool TensorsDiffer() const;  // In their shapes or dtypes, where both runs know them.
  int64_t bytes() const { return static_cast<int64_t>(after.used_bytes - before.used_bytes); }
};

struct PeakChange {
  Peak before, after;
  std::vector<SiteChange> sites;            // Those that differ, by the size of the difference.
  std::vector<SiteChange> unchanged_sites;  // Largest first.
};

// How far a peak may rise: "2%" of what it was, or a size.
struct Allowance {
  double fraction = 0;
  Bytes bytes = 0;
};
Allowance ParseAllowance(std::string_view text);  // Throws a UsageError.
// Whether the peak rose by more. None if missed memory, or a run that was cut short, could change the answer.
std::optional<bool> RoseBeyond(const PeakChange& change, const Allowance& allowance);

// One for each kind.
std::vector<PeakChange> Diff(const Run& before, const Run& after, const Grouping& grouping = {});

}  // namespace ttmem
