// How the history lists a job and its failures.
#pragma once

#include "model/past.h"

namespace ttmem {

PastJob ToPast(const Job& job);
PastFailure ToPast(const Job& job, const Failure& failure);
// Adds those that are of the period and not there yet, up to `limit` of each.
void AddToPast(Past& past, const Job& job, size_t limit);

}  // namespace ttmem
