#pragma once

#include <vector>

#include "ledger/read/view.h"
#include "ledger/reader.h"

namespace ttmem::ledger {

// See Reader::ReadFailures().
std::vector<Failure> CopyFailures(View& view, Nanos since);

}  // namespace ttmem::ledger
