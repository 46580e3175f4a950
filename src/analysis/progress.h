#pragma once

#include "model/run.h"

namespace ttmem {

// From now on, whatever reads the run's events also tells `report` which share of the work is done, from 0 to
// 1. The work is taken to be `passes` readings of each job's events. Does nothing to a run without events.
void ReportProgress(Run& run, size_t passes, std::function<void(double)> report);

}  // namespace ttmem
