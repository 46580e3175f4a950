#pragma once

#include "client/endpoint.h"
#include "model/fleet.h"

namespace ttmem {

// Asks Prometheus, or anything with its query API, for all hosts and for at most `limit` users and kinds of
// failure. Throws an Error.
Fleet ReadFleet(const Endpoint& prometheus, Nanos period, size_t limit);

}  // namespace ttmem
