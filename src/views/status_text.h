#pragma once

#include "model/snapshot.h"

namespace ttmem {

// The tables of chips, processes and GPUs, then what could not be seen.
// Its tables are fitted to `width` columns, unless that is 0.
std::string StatusText(const Snapshot& snapshot, size_t width = 0);

// Bytes with the mark of their quality: "1.50 GiB", "~1.50 GiB" (approximate), "1.50 GiB+" (incomplete).
std::string MarkedBytes(std::optional<Bytes> bytes, Quality quality);
inline std::string UsedText(const Usage& usage) { return MarkedBytes(usage.used_bytes, usage.quality); }
inline std::string PeakText(const Usage& usage) {
  return MarkedBytes(usage.peak_bytes, usage.peak_quality());
}
// "42°C", "42°C* (15s old)", "ETH busy", "N/A".
std::string TemperatureText(const Telemetry& telemetry);
// "DRAM runs out in about 3 min 20 s", for the kind that is first to; empty if there is no forecast.
std::string ForecastText(const Chip& chip);
// The places in Snapshot::chips, with each remote chip after its gateway.
std::vector<size_t> DisplayOrder(const Snapshot& snapshot);

}  // namespace ttmem
