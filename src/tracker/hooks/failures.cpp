#include "tracker/hooks/failures.h"

#include "ledger/write/guest.h"
#include "tracker/guest/ops.h"
#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/adoption.h"
#include "tracker/hooks/calls.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/libraries.h"
#include "tracker/hooks/overfill.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"

namespace ttmem::tracker {
namespace {

// The L1 pool of the mesh that this thread last asked about.
ledger::PoolId L1InQuestion(const ledger::Writer& writer) {
  const auto lock = LockRegistry();
  const FreeList* const list = FindFreeList(doing.device);
  std::shared_ptr<Group> group = list != nullptr ? list->group : FindGroup(doing.device);
  if (!group || group->closed || group->type() != Group::Type::kMesh) group = LatestMesh();
  return group ? group->Pool(writer, ledger::PoolKind::kL1) : 0;
}

// The hooks that enclose the other causes know more of them, and record them.
void ReadError(std::string_view text) {
  if (!text.starts_with("TT_THROW @") && !text.starts_with("TT_FATAL @")) return;
  const RuntimeError said = ParseRuntimeError(text);
  if (said.cause != ledger::FailureClass::kOutOfMemory)
    doing.builder = 0;  // A refused buffer has a role too.
  if (said.cause != ledger::FailureClass::kL1Refused && said.cause != ledger::FailureClass::kKernelConfig)
    return;
  if (const ledger::Writer* writer = Ledger()) RecordFailure({.pool = L1InQuestion(*writer)}, said);
}

void MakeError(void* error, const std::string& text) {
  Quietly([&] { ReadError(text); });
  Real<decltype(MakeError)>(Symbol::kMakeError)(error, text);
}

}  // namespace

void RecordFailure(ledger::FailureFigures figures, const RuntimeError& said, const Details& details) {
  ledger::Writer* writer = Tracking() ? Ledger() : nullptr;
  if (!writer) return;
  if (said.cause != ledger::FailureClass::kOther) figures.error = said.cause;
  // The free list's own figure is the better one: it is rounded as the block would have been.
  if (figures.requested_bytes_per_bank == 0) figures.requested_bytes_per_bank = said.requested_bytes_per_bank;
  if (said.limit != 0) figures.limit = said.limit;
  if (said.program_end != 0) figures.program_end = said.program_end;
  Call& call = Call::OfThisThread();
  figures.facts = CaptureFacts(*writer, call.PlaceNow(*writer), details);
  const ledger::PoolKind kind = writer->Shape(figures.pool).value_or(ledger::PoolShape()).kind;
  writer->RecordFailure(figures, RunningOp(), said.message, call.NoteFailure(kind));
}

void ReadErrorsAsTheyAreMade() noexcept {
  static std::atomic<bool> done;
  if (done.exchange(true) || !Real<void()>(Symbol::kMakeError)) return;
  const ledger::Discreet discreet;
  if (!RedirectImport(TTMEM_SYM_MakeError, reinterpret_cast<void*>(MakeError)))
    Doubt(ledger::kMissingFailures,
          "the system forbids a hook; not tracked: the failures of ops that check L1 themselves");
}

// An op that checks L1 asks for these first.
TTMEM_HOOK(ListStatistics, Statistics, (const void* list)) {
  doing.device = list;
  if (Adopting()) AdoptIfAsked(list);
  if (GetSettings().past_capacity) WarnOfSelfSizing(FindFreeList(list));
  return TTMEM_REAL(ListStatistics)(list);
}

}  // namespace ttmem::tracker
