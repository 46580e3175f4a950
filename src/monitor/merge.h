#pragma once

#include "sources/source.h"

namespace ttmem {

// One row for each chip and each process, whichever sources saw them. A process that is false in `counts`
// (which is in the order of seen.processes) gives its chips its peaks, but not its used bytes.
Snapshot Merge(Observation seen, const std::vector<bool>& counts = {});

}  // namespace ttmem
