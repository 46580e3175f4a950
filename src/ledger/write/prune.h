#pragma once

#include <cstdint>
#include <string>

namespace ttmem::ledger {

// Makes room for a new ledger of `ledger_bytes`, at the cost of this user's ended ones. It shrinks them, and
// removes the oldest until few are left and half of the folder will stay free. docs/internals/ledger.md has
// the rules.
void PruneFolder(const std::string& folder, uint64_t ledger_bytes);

}  // namespace ttmem::ledger
