// Makes one run of the files that the ranks of a job have recorded apart.
#pragma once

#include "model/run.h"

namespace ttmem {

struct RecordedRun {
  std::string path;
  Run run;  // As a run file gives it, with no snapshot.
};

// There must be at least one. A process that several files have counts once, and all times are put on one
// clock. Throws an Error if two files are of different launches.
Run JoinRuns(std::vector<RecordedRun> files);

// Adds a reason why something may have been missed to a finished run, whose figures are then not exact.
void AddUnseen(Run& run, std::string reason);

}  // namespace ttmem
