#include "server/failure_counts.h"

namespace ttmem {

void FailureCounts::OnFailed(const Job& job) {
  for (const Failure& failure : job.failures) {
    if (failure.count == 0) continue;
    // Of a failure that began before the daemon, only the latest repeat is known to be new.
    const uint64_t earlier = failure.time < started_ ? failure.count - 1 : 0;
    uint64_t& counted = counted_[job.id].try_emplace(failure.time, earlier).first->second;
    if (failure.count <= counted) continue;
    totals_[static_cast<size_t>(Explain(job, failure).verdict)] += failure.count - counted;
    counted = failure.count;
  }
}

void FailureCounts::Report(std::map<std::string, uint64_t>& counters) const {
  for (size_t verdict = 0; verdict < totals_.size(); ++verdict) {
    counters["failures_" + std::string(Name(static_cast<Verdict>(verdict)))] = totals_[verdict];
  }
}

}  // namespace ttmem
