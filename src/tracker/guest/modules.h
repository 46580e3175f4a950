// Names the objects whose methods are on a thread's Python stack.
#pragma once

#include "ledger/writer.h"
#include "tracker/guest/python_objects.h"

namespace ttmem::tracker {

// The text of a kModule node; 0 if there is no such object. `stack` is the hash of the thread's stack and of
// the writer. Objects that were seen before on it cost a walk over its frames and two look-ups, with no lock.
ledger::StringId ModuleOf(ledger::Writer& writer, const python::Thread& thread, uint64_t stack) noexcept;

}  // namespace ttmem::tracker
