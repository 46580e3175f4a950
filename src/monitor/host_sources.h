#pragma once

#include "monitor/monitor.h"

namespace ttmem {

struct HostOptions {
  bool remote = false;       // Ask UMD for the telemetry of remote chips, which opens their gateways.
  std::string umd_python;    // The Python that has tt-umd. Empty for $TTMEM_UMD_PYTHON, or python3.
  bool once = false;         // Only one snapshot will be taken, so wait for the slow sources too.
  Nanos interval = kSecond;  // Between readings of the driver.
};

// Adds the driver, tt-metal's counter files, NVML and, if asked, UMD. Waits for the driver's first readings,
// but not for those that block.
void AddHostSources(Monitor& monitor, const HostOptions& options);

}  // namespace ttmem
