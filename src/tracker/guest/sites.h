// Turns the calling thread's stack and scope into facts of the ledger.
#pragma once

#include "ledger/writer.h"

namespace ttmem::tracker {

// What a hook knows of a buffer.
struct BufferFacts {
  ledger::Role role = ledger::Role::kUnknown;
  bool top_down = false;
};

// The Python stack; the native one if there is none; both with TTMEM_NATIVE=1; and neither with
// TTMEM_SITES=0. A stack that was seen before costs a walk over its frames and one look-up, with no lock.
ledger::FactsId CaptureFacts(ledger::Writer& writer, BufferFacts buffer = {}) noexcept;

// Names what this thread is doing, as part of all facts that it captures. Returns the former name.
ledger::StringId EnterScope(const ledger::Writer& writer, ledger::StringId name) noexcept;
// Does nothing for a scope that was entered before a fork: its names are in the parent's ledger.
void LeaveScope(const ledger::Writer& writer, ledger::StringId former) noexcept;

}  // namespace ttmem::tracker
