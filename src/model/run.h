#pragma once

#include "model/event.h"
#include "model/snapshot.h"

namespace ttmem {

// What the explaining commands work on: the processes of one `ttmem run`, or a single process.
struct Run {
  std::string command;
  std::optional<int> exit_status;  // None while it runs, or if nobody saw it end.
  // Why whole processes, or the end of one, may be missing. If there is any reason, no figure is exact.
  std::vector<std::string> unseen;
  std::vector<Job> jobs;  // In order of their start.
  Snapshot snapshot;      // Its chips and processes, with their last figures and their peaks.
  // Streams the events of jobs[job]. Empty unless the run comes from a run file.
  std::function<void(size_t job, const EventVisitor&)> read_events;
};

}  // namespace ttmem
