#include "analysis/past.h"

#include "analysis/failures.h"

namespace ttmem {
namespace {

// Newest first. Returns whether one had to go.
template <typename Entry>
bool Insert(std::vector<Entry>& list, Entry entry, Nanos Entry::* time, size_t limit) {
  const auto place = std::ranges::upper_bound(list, entry.*time, std::greater(), time);
  list.insert(place, std::move(entry));
  if (list.size() <= limit) return false;
  list.pop_back();
  return true;
}

}  // namespace

PastJob ToPast(const Job& job) {
  const JobPeaks peaks = PeaksOf(job);
  return {.id = job.id,
          .identity = job.identity,
          .state = job.state,
          .started_unix = job.started_unix,
          .ended_unix = job.Unix(job.as_of),
          .chip_count = static_cast<uint32_t>(job.chips.size()),
          .peak_bytes = peaks.bytes,
          .peak_quality = peaks.quality,
          .failure_count = FailureCount(job),
          .unlisted_failures = job.losses.dropped_failures,
          .hazard_count = HazardCount(job)};
}

PastFailure ToPast(const Job& job, const Failure& failure) {
  const Site& site = job.SiteOf(failure.facts);
  const Frame* const frame = UserFrame(site);
  return {.job_id = job.id,
          .identity = job.identity,
          .unix_time = job.Unix(std::max(failure.time, failure.last_time)),
          .cause = failure.cause,
          .verdict = std::string(Name(VerdictOf(job, failure))),
          .kind = failure.kind,
          .requested_bytes_per_bank = failure.requested_bytes_per_bank,
          .count = failure.count,
          .survived = failure.survived,
          .site = frame != nullptr ? std::optional(Frame{frame->file, frame->line, frame->function})
                                   : std::nullopt,
          .scope = site.scope};
}

void AddToPast(Past& past, const Job& job, size_t limit) {
  const auto in_period = [&](Nanos time) { return past.since_unix <= time && time <= past.until_unix; };
  if (job.state != JobState::kRunning && in_period(job.Unix(job.as_of)) &&
      std::ranges::count(past.jobs, job.id, &PastJob::id) == 0) {
    past.more_jobs = Insert(past.jobs, ToPast(job), &PastJob::ended_unix, limit) || past.more_jobs;
  }
  for (const Failure& failure : job.failures) {
    PastFailure listed = ToPast(job, failure);
    const auto same = [&](const PastFailure& known) {
      return known.job_id == job.id && known.unix_time == listed.unix_time;
    };
    if (in_period(listed.unix_time) && std::ranges::none_of(past.failures, same))
      past.more_failures =
          Insert(past.failures, std::move(listed), &PastFailure::unix_time, limit) || past.more_failures;
  }
}

}  // namespace ttmem
