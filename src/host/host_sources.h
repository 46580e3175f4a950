#pragma once

#include "host/host.h"
#include "monitor/monitor.h"

namespace ttmem {

// Adds the driver, `allocators` unless that is null, tt-metal's counter files, NVML and, if asked, UMD. Waits
// for the driver's first readings, but not for those that block.
void AddHostSources(Monitor& monitor, const HostOptions& options, std::shared_ptr<Source> allocators);

}  // namespace ttmem
