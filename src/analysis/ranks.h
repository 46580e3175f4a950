// The ranks of a job that spans hosts: which are missing, which is fullest, and where they differ.
#pragma once

#include "analysis/holders.h"
#include "family/rank.h"
#include "model/run.h"

namespace ttmem {

// None unless it is one of several.
inline std::optional<uint32_t> RankOf(const Identity& identity) {
  return identity.ranks > 1U ? identity.rank : std::nullopt;
}

struct RankUse {
  uint32_t rank = 0;
  std::string host;
  std::vector<const Job*> jobs;
  PerKind<std::optional<Bytes>> peak_bytes;  // The highest of any of its processes, on any chip.
  Quality quality = Quality::kExact;
  std::optional<int64_t> least_margin_bytes_per_core;
  uint64_t failure_count = 0;
  JobState state = JobState::kExited;  // Running if any of its processes is, or else killed if any was.
};
// By rank. Empty unless the run has one of several.
std::vector<RankUse> UseByRank(const Run& run);

struct RankShare {
  uint32_t rank = 0;
  Bytes bytes = 0;
};

// Of equal ranks, each end names the lowest.
struct Spread {
  RankShare least, most;
  Bytes bytes() const { return most.bytes - least.bytes; }
};
// Of their peaks. None if no rank has used this kind.
std::optional<Spread> PeakSpread(std::span<const RankUse> ranks, Kind kind);

struct SiteSpread {
  const Site* site = nullptr;
  Spread spread;
};
// The sites that did not hold the same at each rank's peak, by the size of the difference.
std::vector<SiteSpread> UnevenSites(std::span<const RankUse> ranks, Kind kind, const Grouping& grouping = {});

struct FirstFailure {
  const Job* job = nullptr;
  const Failure* failure = nullptr;
  std::optional<Nanos> lead;  // Until the next rank's, if there was one.
};
// The earliest failure that its rank did not survive, or else the earliest of all.
std::optional<FirstFailure> FirstToFail(std::span<const RankUse> ranks);

// Those of which the run has no process, though it has others of their launch. In order. The launch of
// `except` does not count.
std::vector<int32_t> MissingRanks(std::span<const Job> jobs, const std::optional<family::Rank>& except = {});
std::string MissingRanksReason(const std::vector<int32_t>& missing);  // For Run::unseen.

}  // namespace ttmem
