#pragma once

#include "analysis/whatif/schedule.h"

namespace ttmem {

// Each life's last use, as far as that can be relied on.
struct LastUses {
  explicit LastUses(const Schedule& schedule, const Run& run);

  std::vector<StepId> step;  // kNone if it had none. The copy that first fills a buffer is none.
  // It is no tensor of the job's, or it may have been used unseen, or later than the job got.
  std::vector<bool> unknown;
  std::vector<bool> garbage;
};

}  // namespace ttmem
