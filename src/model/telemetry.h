// What the hardware says of itself. Any reading may be absent.
#pragma once

#include "model/identity.h"

namespace ttmem {

enum class TelemetryState : uint8_t { kOk, kSuspect, kStale, kEthBusy, kOffline, kUnavailable };
std::string_view Name(TelemetryState state);

struct Telemetry {
  TelemetryState state = TelemetryState::kUnavailable;
  std::optional<double> age_seconds;
  std::optional<double> temperature_celsius, temperature_limit_celsius, power_watts, power_limit_watts;
  std::optional<double> voltage_volts, current_amperes;
  std::optional<uint32_t> aiclk_mhz, axiclk_mhz, arcclk_mhz, fan_rpm, heartbeat;
  std::optional<uint32_t> pcie_generation, pcie_lanes;
  std::optional<double> pcie_to_chip_bytes_per_second, pcie_from_chip_bytes_per_second;
  std::string firmware;

  // False if these are the last good values of a chip that has stopped answering, or there are none.
  bool current() const {
    return age_seconds && (state == TelemetryState::kOk || state == TelemetryState::kSuspect);
  }
};

// Host memory and PCIe windows that a process holds for one chip.
struct HostMappings {
  Bytes pinned_bytes = 0, dma_buffer_bytes = 0;
  uint32_t tlb_windows = 0;
  bool complete = true;
};

struct GpuProcess {
  Identity identity;
  std::optional<Bytes> used_bytes;
};

struct Gpu {
  int32_t index = 0;
  std::string id, name;
  std::optional<Bytes> used_bytes, capacity_bytes;
  std::optional<double> temperature_celsius, power_watts;
  std::vector<GpuProcess> processes;
};

}  // namespace ttmem
