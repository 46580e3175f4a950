#pragma once

#include "server/config/config.h"

namespace ttmem {

// Serves until SIGTERM. Throws an Error if it cannot start.
void RunDaemon(DaemonConfig config);

}  // namespace ttmem
