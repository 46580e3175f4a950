// What leaves the history, and the account that it keeps of jobs that it does not have. Call these inside a
// transaction.
#pragma once

#include <vector>

#include "model/memory.h"
#include "store/database.h"

namespace ttmem {

// Each tier keeps its newest recorded intervals up to now. A clock that is wrong so costs only the few that
// were recorded by it.
void ExpireSamples(const Database& database, Nanos now_unix);

// A job that is about to be written. It is spared, and counts towards its user's share.
struct Arrival {
  std::string id;
  std::optional<uint32_t> uid;
  Bytes bytes = 0;
};

// Removes jobs or samples, whichever take more than half, until the arrival fits.
void MakeRoom(const Database& database, Bytes max_bytes, Nanos now_unix, const Arrival& arrival = {});

// Counts ledgers that were removed before they could be saved.
void CountRemoved(const Database& database, Bytes max_bytes, Nanos now_unix, uint32_t uid,
                  const std::vector<std::string>& names, uint64_t unnamed);
// Takes back the count of a job that could be saved after all.
void CountRecovered(const Database& database, const std::string& id, std::optional<uint32_t> uid);

bool IsSavedAsEnded(const Database& database, const std::string& id);

}  // namespace ttmem
