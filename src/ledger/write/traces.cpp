#include "ledger/write/traces.h"

#include <algorithm>
#include <tuple>

namespace ttmem::ledger {
namespace {

auto Key(const Hazard& hazard) {
  return std::tie(hazard.type, hazard.buffer.pool, hazard.buffer.facts, hazard.other_facts,
                  hazard.other_pool);
}

}  // namespace

TraceId TraceLog::Begin(const Trace& trace) {
  const TraceId id = traces_.size() < layout::kMaxTraces ? traces_.Append(trace) : 0;
  if (id == 0) Add(pulse_.dropped_traces, 1);
  return id;
}

void TraceLog::End(Trace& trace, TraceState state, const Capture& capture, std::span<const Written> written,
                   std::span<const TracedOp> ops) {
  trace.capture = capture;
  trace.ended = Now();
  trace.first_written = written_.size();
  const auto append = [&](auto& array, uint32_t most, auto records) {
    const auto fits = [&](const auto& record) { return array.size() < most && array.Append(record) != 0; };
    if (!std::ranges::all_of(records, fits)) Add(pulse_.losses.details, 1);
  };
  append(written_, layout::kMaxWritten, written);
  append(ops_, layout::kMaxTracedOps, ops);
  trace.written_count = written_.size() - trace.first_written;
  Publish(trace.state, static_cast<uint32_t>(state));
}

void TraceLog::AddHazard(Hazard hazard) {
  hazard.count = 0;
  hazard.first_time = hazard.time = Now();
  const uint32_t id = hazard_index_.FindOrInsert(
      Hash(Hash(hazard.buffer.facts, hazard.buffer.pool), hazard.other_facts),
      [&](uint32_t known) { return Key(hazards_[known - 1]) == Key(hazard); },
      [&] { return hazards_.size() < layout::kMaxHazards ? hazards_.Append(hazard) : 0; });
  if (Hazard* const record = hazards_.Find(id)) {
    record->time = hazard.time;
    Add(record->count, 1);
  }
  Add(pulse_.hazards[static_cast<size_t>(hazard.type)], 1);
}

}  // namespace ttmem::ledger
