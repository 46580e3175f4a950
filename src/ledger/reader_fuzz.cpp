#include "base/error.h"
#include "ledger/edits.h"

namespace ttmem::ledger {
namespace {

// Half of the edits are made after the ledger is open, as a writer that starts to lie would make them.
void Try(std::span<const Edit> edits) {
  static const EditedLedger ledger;
  ledger.Restore();
  ledger.Apply(edits.first(edits.size() / 2));
  try {
    Reader reader = Reader::Open(ledger.path());
    [&]() noexcept {  // Only Open() may throw.
      ReadEverything(reader);
      ledger.Apply(edits.subspan(edits.size() / 2));
      ReadEverything(reader);
    }();
  } catch (const Error&) {
    return;
  }
}

}  // namespace
}  // namespace ttmem::ledger

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ttmem::ledger::Try(ttmem::ledger::ToEdits(data, size));
  return 0;
}
