#pragma once

#include "cli/run/child.h"
#include "cli/run/run_recorder.h"
#include "family/descendants.h"
#include "family/roll.h"
#include "model/run.h"

namespace ttmem {

// Follows the processes of `ttmem run`'s job, and finds out whether any can have been missed.
class RunFollower {
 public:
  // Make it just before the job starts.
  RunFollower();

  const std::string& run_id() const { return run_id_; }
  // Returns when the command has ended, and its descendants have too or have had their time. `recorder` may
  // be null.
  Run Follow(Child& child, RunRecorder* recorder);

 private:
  Nanos Look(LedgerSource& ledgers);
  void QuoteSources(const LedgerSource& ledgers);
  void Keep(LedgerSource& ledgers, const std::string& job_id);
  bool HasSurvivors() const;
  bool WaitsForSurvivors(Nanos waited) const;
  std::vector<std::string> Reasons(const family::Attendance& attendance);

  const std::string run_id_;
  const std::unique_ptr<family::Roll> roll_;
  const int roll_error_;
  const bool inherited_children_ = HasChildren();  // As a shell leaves them for `> >(tee log)`.
  family::Descendants descendants_;
  Nanos next_look_ = 0;

  RunRecorder* recorder_ = nullptr;
  std::vector<Job> jobs_;
  uint64_t damaged_ = 0;

  Nanos next_quoting_ = 0;
  uint64_t quoted_activity_ = 0;
  std::future<Nanos> quoting_;  // Gives the time of the next.
  Worker worker_;
};

}  // namespace ttmem
