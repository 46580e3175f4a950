#pragma once

#include "host/host.h"

namespace ttmem {

// Reads the ledgers for one reader, and only when that asks. `query.job` is an id; throws a Refusal if that
// job has no ledger. `extra_folders` gives the folders of containers.
std::unique_ptr<EventFeed> FollowLedgers(const Viewer& viewer, EventQuery query,
                                         std::function<std::vector<std::string>()> extra_folders);

}  // namespace ttmem
