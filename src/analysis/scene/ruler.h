// Where the steps of one job lie on the two axes of a drawing: that of time, and that of ops.
#pragma once

#include "analysis/whatif/schedule.h"

namespace ttmem {

// The n-th launch or replay is at op n, and the steps between two are spread evenly. In a job that has
// neither, each step counts as an op. The schedule must have its times.
class Ruler {
 public:
  Ruler(const Schedule& schedule, const Schedule::Part& part);

  bool has_ops() const { return ticks_.size() > 2; }
  // These take any step from the job's first to the one after its last, which stands for its end.
  double Op(StepId step) const;
  Nanos Time(StepId step) const;
  StepId AtOp(double op) const;
  StepId AtTime(Nanos time) const;  // The last step up to then that is no use, or else the first.

 private:
  const std::deque<RunStep>& steps_;
  const std::deque<Nanos>& times_;
  const Schedule::Part& part_;
  std::vector<int64_t> ticks_;  // The step at each whole op, between the job's two ends.
};

}  // namespace ttmem
