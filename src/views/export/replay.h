// Turns a job's events into the lives of its buffers.
#pragma once

#include "views/export/export.h"

namespace ttmem {

struct Life {
  Event allocation;
  uint32_t mark = 0;  // The listener's own: what it stores in Allocated(), it finds in Freed().
};

// Every Allocated() is followed by one Freed() or one Kept(), whatever the events were.
class ReplayListener {
 public:
  virtual ~ReplayListener() = default;
  // `pool_bytes` is what the pool uses on each chip afterwards.
  virtual void Allocated(Life& /*life*/, Bytes /*pool_bytes*/) {}
  virtual void Freed(const Life& /*life*/, Nanos /*time*/, Bytes /*pool_bytes*/) {}
  virtual void Kept(const Life& /*life*/) {}     // It was still live at the end.
  virtual void Noted(const Event& /*event*/) {}  // A kernel, a failure or a gap.
};

// Streams the events of run.jobs[job], checked. If the run has no events, the buffers
// that are live stand in for them.
void VisitEvents(const Run& run, size_t job, const EventVisitor& visit);
// Replays those events, for the pools that `options` wants.
void Replay(const Run& run, size_t job, const ExportOptions& options, ReplayListener& listener);

}  // namespace ttmem
