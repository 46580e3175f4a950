// Why the runtime refused a request, and what would have let it through.
#pragma once

#include "analysis/holders.h"
#include "analysis/layout.h"
#include "model/run.h"

namespace ttmem {

enum class Verdict : uint8_t {
  kTooLarge,
  kFull,
  kFragmented,
  kL1Clash,
  kProgramTooLarge,
  kTraceRegion,
  kOther
};
std::string_view Name(Verdict verdict);  // "too_large"

// Memory that is lost without holding data, and that competes with the request.
struct Waste {
  enum class Type : uint8_t { kPadding, kIdleRegion };
  Type type = Type::kPadding;
  Bytes bytes_per_bank = 0;
  const Site* site = nullptr;    // kPadding: the site with the most of it.
  const Pool* region = nullptr;  // kIdleRegion: the L1_SMALL or trace pool.
};

// Sizes are per bank, and absent if they are unknown or do not apply.
struct Explanation {
  const Job* job = nullptr;
  const Failure* failure = nullptr;
  const Pool* pool = nullptr;  // Null if unknown.
  Verdict verdict = Verdict::kOther;
  std::optional<Bytes> requested, capacity, free, largest_free, short_by;
  std::vector<Holder> holders;
  std::span<const Buffer> blockers;  // The fewest buffers whose release makes the request fit.
  std::optional<Range> wanted;       // Where the request would then lie.
  std::vector<Waste> waste;
};

// A failure's figures and buffers are those of its latest repeat.
inline Nanos LatestTime(const Failure& failure) { return std::max(failure.time, failure.last_time); }

Explanation Explain(const Job& job, const Failure& failure, const Grouping& grouping = {});
// Of all its jobs, oldest first.
std::vector<Explanation> ExplainFailures(const Run& run, const Grouping& grouping = {});

}  // namespace ttmem
