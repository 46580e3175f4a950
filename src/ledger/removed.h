// The ledgers that writers have pruned. Link ttmem_ledger.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace ttmem::ledger {

// Only `uid` does not rest on that user's word.
struct Removed {
  uid_t uid = 0;
  std::vector<std::string> names;  // Of the files, which are the jobs' ids, whether or not anyone read them.
  uint64_t unnamed = 0;            // Further ones, for whose names the note had no room.
};

// Reads and deletes the folder's notes. One that we may not delete, or that is being written, stays for a
// later call.
std::vector<Removed> TakeRemoved(const std::string& folder);

}  // namespace ttmem::ledger
