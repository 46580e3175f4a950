#pragma once

#include <functional>

#include "client/daemon_client.h"

namespace ttmem {

struct AllocationQuery {
  std::string job, kind;  // Empty for all.
  std::vector<std::string> skip_frames;
  bool json = false;
};

// Gives `show` the lines of `ttmem events` as the daemon has them, a page at a time; a page may be empty.
// Returns when the named job has ended.
void FollowAllocations(const DaemonClient& daemon, const AllocationQuery& query,
                       const std::function<void(std::string_view)>& show);

}  // namespace ttmem
