#pragma once

#include <vector>

#include "ledger/read/view.h"
#include "ledger/reader.h"

namespace ttmem::ledger {

// See Reader::ReadFailures().
std::vector<Failure> CopyFailures(View& view, Nanos since);

// The serial of the latest failure, which counts them all. One that is being replaced may be missed.
uint64_t LatestFailureSerial(View& view);

}  // namespace ttmem::ledger
