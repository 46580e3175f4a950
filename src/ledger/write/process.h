// The ledger's dealings with its process and its folder.
#pragma once

#include <cstdint>
#include <string>

#include "ledger/layout.h"

namespace ttmem::ledger {

class Names;

// Fills in who this process is, and when.
void DescribeProcess(layout::Origin& origin, Names& names);

// Removes this user's oldest ended ledgers, those with failures last, until few are left and `wanted` bytes
// are free.
void PruneFolder(const std::string& folder, uint64_t wanted);

}  // namespace ttmem::ledger
