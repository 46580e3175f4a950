#include "analysis/ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/ops.h"
#include "base/text.h"

namespace ttmem {
namespace {

void AddProcess(RankUse& use, const Job& job) {
  use.jobs.push_back(&job);
  if (const auto rank = family::RankInList(job.run_id)) use.host = rank->host;
  const JobPeaks peaks = PeaksOf(job);
  use.quality = std::max(use.quality, peaks.quality);
  for (const Kind kind : kKinds) use.peak_bytes[kind] = std::max(use.peak_bytes[kind], peaks.bytes[kind]);
  if (const Margin* margin = LeastMarginOf(job)) {
    use.least_margin_bytes_per_core =
        std::min(use.least_margin_bytes_per_core.value_or(INT64_MAX), margin->bytes_per_core);
  }
  use.failure_count += FailureCount(job);
  if (use.state != JobState::kRunning && job.state != JobState::kExited) use.state = job.state;
}

Spread SpreadOf(std::span<const RankUse> ranks, std::span<const Bytes> bytes) {
  const auto share = [&](auto place) { return RankShare{ranks[place - bytes.begin()].rank, *place}; };
  return {share(std::ranges::min_element(bytes)), share(std::ranges::max_element(bytes))};
}

// What the rank's fullest pool held at its peak.
std::vector<Holder> HoldersAtPeak(const RankUse& use, Kind kind, const Grouping& grouping) {
  const Job* owner = nullptr;
  const Pool* fullest = nullptr;
  for (const Job* job : use.jobs) {
    for (const Pool& pool : job->pools) {
      if (pool.kind != kind || (fullest != nullptr && pool.peak_bytes <= fullest->peak_bytes)) continue;
      owner = job;
      fullest = &pool;
    }
  }
  return fullest != nullptr ? GroupBySite(*owner, fullest->at_peak, grouping) : std::vector<Holder>();
}

std::optional<FirstFailure> Earliest(std::span<const RankUse> ranks, bool survived) {
  std::vector<FirstFailure> firsts;  // One for each rank.
  for (const RankUse& use : ranks) {
    FirstFailure first;
    for (const Job* job : use.jobs) {
      for (const Failure& failure : job->failures) {
        if (failure.survived == survived && (first.failure == nullptr || failure.time < first.failure->time))
          first = {job, &failure};
      }
    }
    if (first.failure != nullptr) firsts.push_back(first);
  }
  if (firsts.empty()) return std::nullopt;
  std::ranges::stable_sort(firsts, {}, [](const FirstFailure& each) { return each.failure->time; });
  if (firsts.size() > 1) firsts[0].lead = firsts[1].failure->time - firsts[0].failure->time;
  return firsts[0];
}

}  // namespace

std::vector<RankUse> UseByRank(const Run& run) {
  std::map<uint32_t, RankUse> by_rank;
  for (const Job& job : run.jobs) {
    if (const std::optional<uint32_t> rank = RankOf(job.identity))
      AddProcess(by_rank.try_emplace(*rank, RankUse{*rank}).first->second, job);
  }
  std::vector<RankUse> ranks;
  ranks.reserve(by_rank.size());
  for (auto& [rank, use] : by_rank) ranks.push_back(std::move(use));
  return ranks;
}

std::optional<Spread> PeakSpread(std::span<const RankUse> ranks, Kind kind) {
  std::vector<Bytes> peaks;
  for (const RankUse& use : ranks) peaks.push_back(use.peak_bytes[kind].value_or(0));
  if (std::ranges::all_of(peaks, [](Bytes peak) { return peak == 0; })) return std::nullopt;
  return SpreadOf(ranks, peaks);
}

std::vector<SiteSpread> UnevenSites(std::span<const RankUse> ranks, Kind kind, const Grouping& grouping) {
  // Ranks could disagree on which helper to look past.
  const Grouping plain{.skip_frames = grouping.skip_frames, .by_stack = grouping.by_stack};
  SiteGroups groups(plain);
  std::vector<std::pair<const Site*, std::vector<Bytes>>> held;  // By group, then rank.
  for (size_t place = 0; place < ranks.size(); ++place) {
    for (const Holder& holder : HoldersAtPeak(ranks[place], kind, plain)) {
      const size_t group = groups.Of(*holder.site);
      if (group == held.size()) held.emplace_back(holder.site, std::vector<Bytes>(ranks.size()));
      held[group].second[place] += holder.used_bytes;
    }
  }
  std::vector<SiteSpread> uneven;
  for (const auto& [site, bytes] : held) {
    if (const Spread spread = SpreadOf(ranks, bytes); spread.bytes() > 0) uneven.push_back({site, spread});
  }
  std::ranges::stable_sort(uneven, std::greater(),
                           [](const SiteSpread& each) { return each.spread.bytes(); });
  return uneven;
}

std::optional<FirstFailure> FirstToFail(std::span<const RankUse> ranks) {
  const std::optional<FirstFailure> fatal = Earliest(ranks, /*survived=*/false);
  return fatal ? fatal : Earliest(ranks, /*survived=*/true);
}

std::vector<int32_t> MissingRanks(std::span<const Job> jobs, const std::optional<family::Rank>& except) {
  std::map<std::pair<std::string, uint32_t>, std::set<uint32_t>> launches;
  for (const Job& job : jobs) {
    const std::optional<family::Rank> rank = family::RankInList(job.run_id);
    if (rank && !(except && rank->SameLaunch(*except)))
      launches[{rank->launch, rank->count}].insert(rank->number);
  }
  std::set<int32_t> missing;
  for (const auto& [launch, present] : launches) {
    for (uint32_t rank = 0; rank < launch.second; ++rank) {
      if (!present.contains(rank)) missing.insert(static_cast<int32_t>(rank));
    }
  }
  return {missing.begin(), missing.end()};
}

std::string MissingRanksReason(const std::vector<int32_t>& missing) {
  return fmt::format(
      "nothing here is of rank{} {}: name the files of all ranks, which 'LAUNCHER ... ttmem run -o "
      "run-{{rank}}.ttmem -- COMMAND' records",
      missing.size() > 1 ? "s" : "", NumberRanges(missing));
}

}  // namespace ttmem
