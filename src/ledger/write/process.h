// The ledger's dealings with its process.
#pragma once

#include <string>

#include "family/roll.h"
#include "ledger/layout.h"

namespace ttmem::ledger {

class Names;

// Fills in who this process is, and when.
void DescribeProcess(layout::Origin& origin, Names& names);

// TTMEM_DIR, or else the folder of the run that this process is part of, or else the default.
std::string ChosenFolder(const family::Membership& rolls);

}  // namespace ttmem::ledger
