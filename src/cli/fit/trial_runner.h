// Runs the job of `ttmem fit` on a mock board, as often as it is asked to.
#pragma once

#include "analysis/whatif/trials.h"
#include "base/fd.h"
#include "mock/sandbox.h"

namespace ttmem {

// The job's output, run after run.
class TrialLog {
 public:
  // With no path, it makes a new file in the temporary folder. Throws an Error.
  explicit TrialLog(std::string path);

  const std::string& path() const { return path_; }
  int fd() const { return file_.get(); }
  void BeginRun(const std::string& title);
  // The line of this run that most likely says why it failed; empty if it printed none.
  std::string LastWords() const;

 private:
  std::string path_;
  Fd file_;
  uint64_t run_begin_ = 0;
};

struct TrialPlan {
  std::vector<std::string> command;
  std::optional<VariedRange> range;
  std::optional<Nanos> timeout;
};

class TrialRunner {
 public:
  // Throws as a mock::Sandbox does.
  TrialRunner(const std::string& board, const TrialPlan& plan, TrialLog& log);

  struct Result {
    Trial trial;
    std::string problem;   // Why it tells neither that the job fits nor that it does not.
    int interruption = 0;  // The signal that ended it, if we got one.
  };
  // Throws an Error if the command cannot be started.
  Result Run(int64_t index);

 private:
  const std::string board_;
  const TrialPlan& plan_;
  TrialLog& log_;
  const mock::Sandbox sandbox_;  // One for all runs, which so share their kernels.
};

}  // namespace ttmem
