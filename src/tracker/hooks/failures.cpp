#include "tracker/hooks/failures.h"

#include <unordered_map>

#include "tracker/guest/native_stack.h"
#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"
#include "tracker/runtime_text.h"

namespace ttmem::tracker {
namespace {

// Naming an address scans a symbol table of many thousand entries, and some jobs fail in a loop to find
// what fits. The look-up takes the loader's lock, so it is made without ours.
std::string_view OpAt(uintptr_t address) {
  static auto* const known = new std::unordered_map<uintptr_t, std::string>;
  {
    const auto lock = LockRegistry();
    if (const auto found = known->find(address); found != known->end()) return found->second;
  }
  const std::string_view op = OpInSymbol(TtnnSymbolAt(address - 1));
  const auto lock = LockRegistry();
  return known->emplace(address, op).first->second;
}

std::string_view RunningOp() {
  const NativeStack stack;
  for (const uintptr_t address : stack.addresses()) {
    if (const std::string_view op = OpAt(address); !op.empty()) return op;
  }
  return {};
}

void RecordTraceFailure(const void* mesh, const std::exception& error) {
  // Any other refusal is not about memory, or has been recorded by the allocator's hook.
  if (ParseRuntimeError(error.what()).cause != ledger::FailureClass::kTraceRegion) return;
  ledger::Writer* writer = Tracking() ? Ledger() : nullptr;
  if (!writer) return;
  ledger::FailureFigures figures;
  {
    const auto lock = LockRegistry();
    if (const auto group = FindGroup(mesh)) figures.pool = group->Pool(*writer, ledger::PoolKind::kTrace);
  }
  RecordFailure(*writer, figures, error);
}

}  // namespace

void RecordFailure(ledger::Writer& writer, ledger::FailureFigures figures, const std::exception& error) {
  const RuntimeError said = ParseRuntimeError(error.what());
  if (said.cause != ledger::FailureClass::kOther) figures.error = said.cause;
  // The free list's own figure is the better one: it is rounded as the block would have been.
  if (figures.requested_bytes_per_bank == 0) figures.requested_bytes_per_bank = said.requested_bytes_per_bank;
  if (said.limit != 0) figures.address_limit = said.limit;
  if (said.program_end != 0) figures.program_end = said.program_end;
  figures.facts = CaptureFacts(writer);
  writer.RecordFailure(figures, RunningOp(), said.message);
}

TTMEM_HOOK(EndTrace, void, (void* mesh, uint8_t queue, const void* trace_id)) {
  try {
    TTMEM_REAL(EndTrace)(mesh, queue, trace_id);
  } catch (const std::exception& error) {
    Quietly([&] { RecordTraceFailure(mesh, error); });
    throw;
  }
}

}  // namespace ttmem::tracker
