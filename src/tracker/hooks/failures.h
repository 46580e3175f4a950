// Records what the runtime throws, while the buffers that explain it are still live.
#pragma once

#include <exception>

#include "ledger/writer.h"

namespace ttmem::tracker {

// Adds the site, the op and the figures in the error's text to what the hook knows. The op is read from the
// native stack, so call it from a handler within the hook.
void RecordFailure(ledger::Writer& writer, ledger::FailureFigures figures, const std::exception& error);

}  // namespace ttmem::tracker
