// Counts failures by verdict, repeats included, since the daemon started.
#pragma once

#include "analysis/failures.h"
#include "server/recorder.h"

namespace ttmem {

class FailureCounts : public JobObserver {
 public:
  void OnStarted(const JobEntry&) override {}
  void OnFailed(const Job& job) override;
  void OnEnded(const Job& job) override { counted_.erase(job.id); }

  // As "failures_full", and so on for every verdict.
  void Report(std::map<std::string, uint64_t>& counters) const;

 private:
  const Nanos started_ = Now();
  std::array<uint64_t, static_cast<size_t>(Verdict::kOther) + 1> totals_{};
  std::map<std::string, std::map<Nanos, uint64_t>> counted_;  // Repeats, by job and Failure::time.
};

}  // namespace ttmem
