// Hooks for the life of a trace, and for the scope in which a job accepts that replays overwrite its buffers.
#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/failures.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/overfill.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"

namespace ttmem::tracker {
namespace {

// The runtime asks for its sum of traces once to add a new one, and again to hold it against the region. This
// counts down to the second time, on a mesh that may overfill.
constinit thread_local int asks_to_the_check = 0;

bool MayOverfillTraces(const void* mesh) {
  const auto lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(mesh);
  return group && MayOverfill(*group, ledger::PoolKind::kTrace);
}

template <typename Work>
void Record(const void* mesh, uint32_t number, Work work) noexcept {
  ledger::Writer* writer = Tracking() ? Ledger() : nullptr;
  if (!writer) return;
  Quietly([&] {
    const ledger::FactsId facts = CaptureFacts(*writer);
    const auto lock = LockRegistry();
    if (const auto group = FindGroup(mesh)) work(TraceCall{*writer, *group, number, facts});
  });
}

// The sum that the runtime holds against trace_region_size.
uint32_t CountedBytes(const void* mesh) {
  auto* const count = Real<uint32_t(const void*)>(Symbol::kTraceBytes);
  return count ? count(mesh) : 0;
}

void RecordRefusal(const void* mesh, uint32_t number, uint32_t counted_bytes, const RuntimeError& said) {
  const bool of_region = said.cause == ledger::FailureClass::kTraceRegion;
  ledger::FailureFigures figures;
  Record(mesh, number, [&](const TraceCall& call) {
    figures.trace = EndCapture(call, ledger::TraceState::kFailed, counted_bytes);
    figures.pool =
        call.mesh.Pool(call.writer, of_region ? ledger::PoolKind::kTrace : ledger::PoolKind::kDram);
  });
  // Any other refusal is not about memory, or has been recorded by the allocator's hook.
  if (of_region || said.cause == ledger::FailureClass::kTraceOverlap) RecordFailure(figures, said);
}

}  // namespace

TTMEM_HOOK(BeginTrace, void, (void* mesh, uint8_t queue, const uint32_t& number)) {
  TTMEM_REAL(BeginTrace)(mesh, queue, number);
  Record(mesh, number, BeginCapture);
}

TTMEM_HOOK(EndTrace, void, (void* mesh, uint8_t queue, const uint32_t& number)) {
  const uint32_t before = CountedBytes(mesh);
  try {
    const Scoped role(doing.role, ledger::Role::kTrace);
    const Scoped asks(asks_to_the_check, MayOverfillTraces(mesh) ? 2 : 0);
    TTMEM_REAL(EndTrace)(mesh, queue, number);
  } catch (const std::exception& error) {
    Quietly(
        [&] { RecordRefusal(mesh, number, CountedBytes(mesh) - before, ParseRuntimeError(error.what())); });
    throw;
  }
  const uint32_t counted = CountedBytes(mesh) - before;
  Record(mesh, number, [&](const TraceCall& call) { EndCapture(call, ledger::TraceState::kReady, counted); });
}

TTMEM_HOOK(CheckedTraceBytes, uint32_t, (const void* mesh)) {
  const bool is_the_check = asks_to_the_check == 1;
  if (asks_to_the_check > 0) --asks_to_the_check;
  return is_the_check ? 0 : TTMEM_REAL(CheckedTraceBytes)(mesh);
}

// Recorded first, since a replay that has overwritten a buffer may hang and never return.
TTMEM_HOOK(ReplayTrace, void, (void* mesh, uint8_t queue, const uint32_t& number, bool blocking)) {
  Record(mesh, number, ReplayTrace);
  TTMEM_REAL(ReplayTrace)(mesh, queue, number, blocking);
}

TTMEM_HOOK(ReleaseTrace, void, (void* mesh, const uint32_t& number)) {
  TTMEM_REAL(ReleaseTrace)(mesh, number);
  Record(mesh, number, ReleaseTrace);
}

TTMEM_HOOK(EnterCorruptible, void, (void* mesh)) {
  TTMEM_REAL(EnterCorruptible)(mesh);
  ++doing.corruptible;
}

TTMEM_HOOK(LeaveCorruptible, void, (void* mesh)) {
  if (doing.corruptible > 0) --doing.corruptible;
  TTMEM_REAL(LeaveCorruptible)(mesh);
}

}  // namespace ttmem::tracker
