#pragma once

#include "model/snapshot.h"

namespace ttmem {

// The /dev/shm of each container that one of these processes is in, as /proc/PID/root/dev/shm, once each.
// It takes root's rights to look into another user's.
std::vector<std::string> PrivateLedgerFolders(const std::vector<Process>& processes);

}  // namespace ttmem
