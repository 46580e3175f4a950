// Goes through a run file's events, for what its last state no longer shows.
#pragma once

#include "model/run.h"

namespace ttmem {

// The buffers that had lived for `age` when their pool was closed, or were freed after its last allocation.
// Their `time` is moved so that Job::as_of - time is the age that they reached. Empty without events.
std::vector<Buffer> ReleasedAtTheEnd(const Run& run, size_t job, Nanos age);

// Leaves only the failure that happened, or was repeated, last.
void KeepLatestFailure(Run& run);

// These put earlier buffers in the place of each job's live ones, and throw an Error if there are none to be
// had. The pool of the latest failure as it was then; the other pools are left out.
void RewindToFailure(Run& run);
// Each pool as it was at its own peak. Needs events.
void RewindToPeaks(Run& run);
constexpr size_t kPassesToPeaks = 2;  // How often that reads each job's events.

}  // namespace ttmem
