#pragma once

#include "sources/source.h"

namespace ttmem {

// When a process can have held memory.
struct Lifespan {
  Nanos from = INT64_MIN, until = INT64_MAX;
  bool among_the_last = true;  // If not, it gives its chips its peaks, but not its used bytes.
};

// One row for each chip and each process, whichever sources saw them. `lives` are in the order of
// seen.processes, and are for a run whose processes may have ended.
Snapshot Merge(Observation seen, const std::vector<Lifespan>& lives = {});

}  // namespace ttmem
