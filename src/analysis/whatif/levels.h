// How much of one kind of memory a run held at each step, and so its peak after any change. Addresses play no
// part.
#pragma once

#include "analysis/whatif/schedule.h"

namespace ttmem {

class Levels {
 public:
  Levels(const Schedule& schedule, Kind kind);

  // On the fullest chip. It takes time by the number of edits, and hardly any by the length of the run.
  Bytes PeakWith(const Edits& edits) const;
  Bytes peak() const { return peak_; }
  StepId peak_step() const { return peak_step_; }  // The first; kNone if nothing was allocated.

 private:
  // The chips that lie under the same pools.
  struct Chips {
    std::vector<bool> has_pool;
    std::deque<StepId> steps;
    std::deque<Bytes> levels;             // After each of those steps.
    std::vector<Bytes> highest_of_block;  // Of a fixed number of the run's steps.

    // Of the levels from one step up to another. What is no higher than `floor` may be passed over.
    Bytes Highest(StepId from, StepId until, Bytes floor = 0) const;
  };

  const Schedule& schedule_;
  std::vector<Chips> chips_;
  Bytes peak_ = 0;
  StepId peak_step_ = kNone;
};

}  // namespace ttmem
