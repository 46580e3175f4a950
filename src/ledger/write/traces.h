#pragma once

#include <span>

#include "ledger/write/file.h"
#include "ledger/write/index.h"

namespace ttmem::ledger {

// The records of traces and hazards. Any thread may Find(); the rest need the catalog's lock.
class TraceLog {
 public:
  explicit TraceLog(File& file)
      : pulse_(file.header().pulse),
        traces_(file, file.header().traces),
        written_(file, file.header().written),
        ops_(file, file.header().traced_ops),
        hazards_(file, file.header().hazards) {}

  Trace* Find(TraceId id) const { return traces_.Find(id); }
  TraceId Begin(const Trace& trace);  // 0 if there is no room.
  void End(Trace& trace, TraceState state, const Capture& capture, std::span<const Written> written,
           std::span<const TracedOp> ops);
  void AddHazard(Hazard hazard);

 private:
  layout::Pulse& pulse_;
  SharedArray<Trace> traces_;
  SharedArray<Written> written_;
  SharedArray<TracedOp> ops_;
  SharedArray<Hazard> hazards_;
  Index hazard_index_;
};

}  // namespace ttmem::ledger
