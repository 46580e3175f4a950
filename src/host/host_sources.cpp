#include "host/host_sources.h"

#include <algorithm>

#include "base/files.h"
#include "sources/counters/counter_source.h"
#include "sources/driver/driver_source.h"
#include "sources/nvml/nvml_source.h"
#include "sources/umd/umd_source.h"

namespace ttmem {

void AddHostSources(Monitor& monitor, const HostOptions& options, std::shared_ptr<Source> allocators) {
  // Slower readings would show holders late, and faster ones tell nothing new.
  const Nanos interval = std::clamp(options.interval, 100 * kMillisecond, kSecond);
  const Nanos start = Now();
  const auto nvml = std::make_shared<NvmlSource>(interval);
  const auto driver = std::make_shared<DriverSource>(DriverOptions{Sysroot(), interval, options.watches});
  driver->AwaitReadings(start + 2 * kSecond);
  monitor.Add(driver);
  if (allocators) monitor.Add(std::move(allocators));
  monitor.Add(std::make_shared<CounterSource>(LedgerFolder(), driver));
  if (options.remote_chips) {
    const auto umd = std::make_shared<UmdSource>(driver, UmdPython(options.umd_python));
    if (!options.watches) umd->AwaitFirstReadings();
    monitor.Add(umd);
  }
  if (!options.watches) nvml->AwaitFirstReading(start + 5 * kSecond);
  monitor.Add(nvml);
}

}  // namespace ttmem
