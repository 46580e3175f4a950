// What the daemon does with a ledger that any user may have written: it makes Jobs of it.
#include "base/error.h"
#include "ledger/edits.h"
#include "sources/ledger/ledger_source.h"

namespace ttmem {
namespace {

void ReadAll(LedgerSource& source) {
  source.Poll();
  Observation seen;
  source.Observe(seen);
  for (const JobEntry& entry : source.ListJobs()) {
    try {
      source.Read(entry.id);
    } catch (const Error&) {
      continue;
    }
  }
}

void Try(std::span<const ledger::Edit> edits) {
  static const ledger::EditedLedger ledger;
  ledger.Restore();
  ledger.Apply(edits.first((edits.size() + 1) / 2));
  ledger.SetAlive(true);
  // Read() folds the events even without `follow`, whose inotify takes many milliseconds to close.
  LedgerSource source({.folder = ledger.folder()});
  ReadAll(source);
  ledger.Apply(edits.subspan((edits.size() + 1) / 2));
  ledger.SetAlive(false);
  ReadAll(source);
}

}  // namespace
}  // namespace ttmem

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ttmem::Try(ttmem::ledger::ToEdits(data, size));
  return 0;
}
