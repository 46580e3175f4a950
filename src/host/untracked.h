#pragma once

#include "model/job.h"

namespace ttmem {

// A job that is read from outside has only its pools and buffers. Throws a Refusal that names the remedy.
void RequireTracker(const Job& job);

}  // namespace ttmem
