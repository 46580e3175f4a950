#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ttmem {

// The /dev/shm of each container that one of these processes is in, as /proc/PID/root/dev/shm, once each.
// It takes root's rights to look into another user's.
std::vector<std::string> PrivateLedgerFolders(std::span<const int32_t> pids);

}  // namespace ttmem
