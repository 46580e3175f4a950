// Exact figures for jobs that run without the tracker, read from their own allocators. It never stops a job
// or writes to it. docs/monitoring.md describes it for users.
#pragma once

#include <memory>

#include "sources/source.h"

namespace ttmem {

class AllocatorSource : public Source {
 public:
  AllocatorSource();

  // Reads the holders that have no ledger, so it must come after the ledgers and the driver. Only the first
  // call waits for a first look.
  void Observe(Observation& seen) override;

  struct Answer {
    std::optional<Job> job;
    std::string problem;       // Why there is none. Empty if no process has that name.
    bool has_runtime = false;  // So it is the one that is meant, and no ended job that had its pid.
  };
  // `permit` throws if the process with this identity may not be shown.
  using Permit = std::function<void(const Identity&)>;
  // Reads any process, by its pid or its Process::job_id. Any thread may call it, and it may take seconds.
  Answer Read(const std::string& name, const Permit& permit) const;

 private:
  class Watches;
  std::shared_ptr<Watches> watches_;
  bool observed_ = false;
  uint64_t failures_ = 0;
};

}  // namespace ttmem
