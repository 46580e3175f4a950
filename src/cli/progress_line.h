#pragma once

#include "model/run.h"

namespace ttmem {

// Shows how far the reading of a run's events has come, if standard error is a terminal and it takes long.
// The line is wiped when this is destroyed, so print only after that.
class ProgressLine {
 public:
  // `passes` is how often each job's events will be read.
  ProgressLine(Run& run, std::string doing, size_t passes);
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

 private:
  static constexpr Nanos kInterval = 250 * kMillisecond;

  void Show(double done);

  Run& run_;
  decltype(Run::read_events) unwatched_;
  std::string doing_;
  Nanos next_ = Now() + kInterval;
  bool shown_ = false;
};

}  // namespace ttmem
