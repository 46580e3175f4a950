// Records what the runtime throws, while the buffers that explain it are still live.
#pragma once

#include "tracker/guest/sites.h"
#include "tracker/runtime_text.h"

namespace ttmem::tracker {

// Adds the site, the op and the figures in the error's text to what the hook knows. The op is read from the
// native stack, so call it within the hook.
void RecordFailure(ledger::FailureFigures figures, const RuntimeError& said, const Details& details = {});

// Many ops check L1 themselves, and throw from code that no hook encloses. From now on the tracker sees the
// text of each error that tt-metal and ttnn make, before it is thrown.
[[gnu::cold, gnu::noinline]] void ReadErrorsAsTheyAreMade() noexcept;

}  // namespace ttmem::tracker
