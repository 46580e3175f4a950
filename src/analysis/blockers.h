// Finds the buffers that a job could free, or move to another memory, to get past a failure.
#pragma once

#include "analysis/failures.h"

namespace ttmem {

// Both fill in `blockers`, `blockers_make_way` and `op_needs_too_much`, and need the pool and its figures.
// This one is for a request, and also sets `wanted`.
void FindBlockersOfRequest(Explanation& e);
void FindBlockersOfProgram(Explanation& e, Bytes program_end);

}  // namespace ttmem
