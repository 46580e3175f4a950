#pragma once

#include <map>

#include "ledger/writer.h"

namespace ttmem::tracker {

// The launches of one trace, and their margins at a replay. A replay has the buffers of its capture in the
// same places, so only an L1 buffer that was made apart from the capture can change a margin.
class TracedLaunches {
 public:
  void Add(const ledger::LaunchedProgram& program, ledger::Launched launched);
  std::vector<ledger::TracedOp> Ops(ledger::TraceId trace) const;

  void AddStranger(const ledger::Buffer& buffer) { strangers_[buffer.address] = buffer; }
  // Returns this replay's least margin, and tells the writer of those that are smaller than before.
  int64_t Replay(ledger::Writer& writer);

 private:
  struct Op {
    ledger::LaunchedProgram largest;
    uint64_t launches = 0;
  };

  std::map<ledger::OpId, Op> ops_;
  int64_t least_captured_ = ledger::Margin::kNone;
  uint64_t highest_end_ = 0, lowest_stranger_ = UINT64_MAX;
  std::map<uint64_t, ledger::Buffer> strangers_;  // By address. Some may have been freed.
};

}  // namespace ttmem::tracker
