#pragma once

#include "model/event.h"
#include "model/snapshot.h"

namespace ttmem {

// What the explaining commands work on: the processes of one `ttmem run`, or a single process.
struct Run {
  std::string command;
  std::optional<int> exit_status;  // None while it runs, or if nobody saw it end.
  bool complete = true;            // False for a run file whose writer was killed.
  std::vector<Job> jobs;           // In order of their start.
  Snapshot snapshot;               // Its chips and processes, with their last figures and their peaks.
  // Streams the events of jobs[job]. Empty unless the run comes from a run file.
  std::function<void(size_t job, const EventVisitor&)> read_events;
};

}  // namespace ttmem
