#include "tracker/hooks/traced_launches.h"

#include <algorithm>

namespace ttmem::tracker {

void TracedLaunches::Add(const ledger::LaunchedProgram& program, ledger::Launched launched) {
  Op& op = ops_[launched.op];
  ++op.launches;
  if (program.end > op.largest.end) op.largest = program;
  highest_end_ = std::max(highest_end_, program.end);
  least_captured_ = std::min(least_captured_, launched.margin);
}

std::vector<ledger::TracedOp> TracedLaunches::Ops(ledger::TraceId trace) const {
  std::vector<ledger::TracedOp> all;
  all.reserve(ops_.size());
  for (const auto& [id, op] : ops_) all.push_back({trace, id, op.launches});
  return all;
}

int64_t TracedLaunches::Replay(ledger::Writer& writer) {
  const auto is_live = [&](const ledger::Buffer& buffer) {
    return writer.Find(buffer.pool, buffer.address).value_or(ledger::Buffer()).generation ==
           buffer.generation;
  };
  while (!strangers_.empty() && !is_live(strangers_.begin()->second)) strangers_.erase(strangers_.begin());
  if (strangers_.empty() || highest_end_ == 0) return least_captured_;
  const ledger::Buffer& lowest = strangers_.begin()->second;
  if (lowest.address < lowest_stranger_) {
    lowest_stranger_ = lowest.address;
    for (const auto& [id, op] : ops_) {
      if (op.largest.end != 0) writer.NoteReplayUnder(id, op.largest, {lowest.pool, lowest.address});
    }
  }
  return std::min(least_captured_, static_cast<int64_t>(lowest.address - highest_end_));
}

}  // namespace ttmem::tracker
