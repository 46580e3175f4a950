// The one step of `ttmem attach` that pauses the job.
#pragma once

#include "cli/attach/running_job.h"
#include "cli/attach/starter.h"

namespace ttmem::attach {

// Has gdb stop the job, send one thread that is at a safe point to the starter, and leave. False, with the
// job as it was, if no thread was at one or another tracer came first. Throws an Error.
//
// gdb sets no breakpoint and calls nothing, and the one register that it changes is its last write. So the
// job is sound wherever gdb ends.
bool SendThread(const RunningJob& job, const Starter& starter);

}  // namespace ttmem::attach
