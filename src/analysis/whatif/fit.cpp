#include "analysis/whatif/fit.h"

#include <algorithm>

#include "analysis/failures.h"
#include "analysis/peaks.h"
#include "analysis/settings.h"
#include "analysis/whatif/placement.h"

namespace ttmem {
namespace {

// Per bank, for each pool of the schedule; none where the replay cannot be relied on.
std::vector<std::optional<Bytes>> FindNeeds(const Schedule& schedule) {
  std::vector<std::optional<Bytes>> needs(schedule.pools.size());
  for (const Kind kind : {Kind::kDram, Kind::kL1Small, Kind::kTrace}) {
    if (!IsFaithful(schedule, Place(schedule, {{kind}}))) continue;
    const Placement unbounded = Place(schedule, {.kinds = {kind}, .unbounded = true});
    for (size_t id = 0; id < needs.size(); ++id) {
      const Pool& pool = *schedule.pools[id].pool;
      const Bytes needed = unbounded.pools[id].needed_bytes_per_bank;
      // When the middle runs out, a request may still find a hole at the other end.
      if (pool.kind == kind)
        needs[id] = pool.overfull ? needed : std::min(needed, pool.capacity_bytes_per_bank);
    }
  }
  return needs;
}

}  // namespace

std::string_view Name(Fit::Outcome outcome) {
  constexpr std::array<std::string_view, 5> kNames = {"fits", "over", "refused", "failed", "unseen"};
  return kNames[static_cast<size_t>(outcome)];
}

bool DiedOfSomethingElse(const Run& run) { return run.exit_status != 0 && !DiedOfMemory(run); }

Fit JudgeFit(Run& run) {
  Fit fit{.whole = run.exit_status == 0 && run.unseen.empty()};
  const std::vector<std::optional<Bytes>> needs = FindNeeds(Schedule(run));
  auto need = needs.begin();
  for (Job& job : run.jobs) {
    for (Pool& pool : job.pools) {
      Fit::Need& of_kind = fit.needs[pool.kind];
      if (const std::optional<Bytes> per_bank = *need++) {
        of_kind.needed_bytes = std::max(of_kind.needed_bytes.value_or(0), *per_bank * pool.banks);
        if (pool.overfull && pool.kind != Kind::kDram) pool.reach_bytes_per_bank = *per_bank;
      }
      // The runtime also holds the traces' sum against the size that it was given.
      const Setting setting = pool.kind == Kind::kTrace ? FindSetting(job, pool) : Setting();
      of_kind.over = of_kind.over || pool.overfull || (setting.given > 0 && setting.needed > setting.given);
    }
  }
  for (const Kind kind : kKinds) {
    const Peak peak = FindPeak(run, kind);
    fit.needs[kind].peak_bytes = peak.bytes;
    fit.needs[kind].capacity_bytes =
        peak.pool != nullptr ? peak.pool->capacity_bytes_per_bank * peak.pool->banks : peak.capacity_bytes;
  }

  const auto is_tracked = [](const Job& job) { return job.quality != Quality::kUntracked; };
  if (std::ranges::any_of(fit.needs, &Fit::Need::over)) {
    fit.outcome = Fit::Outcome::kOver;
  } else if (run.exit_status != 0) {
    fit.outcome = DiedOfSomethingElse(run) ? Fit::Outcome::kFailed : Fit::Outcome::kRefused;
  } else if (fit.whole && !run.jobs.empty() && std::ranges::all_of(run.jobs, is_tracked)) {
    fit.outcome = Fit::Outcome::kFits;
  }
  return fit;
}

}  // namespace ttmem
