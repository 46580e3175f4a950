#include "monitor/host_sources.h"

#include "sources/driver/driver_source.h"

namespace ttmem {

void AddHostSources(Monitor& monitor, const HostOptions& options) {
  const auto driver = std::make_shared<DriverSource>(Sysroot(), options.interval);
  driver->AwaitFirstReadings(Now() + kSecond);
  monitor.Add(driver);
}

}  // namespace ttmem
