// Reads one chip's files in sysfs and hwmon. Any of these reads can block.
#pragma once

#include <array>

#include "sources/driver/boards.h"

namespace ttmem {

struct SensorReading {
  Nanos time = 0;
  BoardFacts facts;
  Telemetry telemetry;    // Not yet checked.
  bool all_ones = false;  // The link or the NOC is dead, and every value is made of all-ones words.
  bool denied = false;    // Some file may not be read.
};

// For each direction and each NOC, three counters of 32-byte words, which wrap at 2^32.
using PcieCounters = std::array<std::array<uint32_t, 6>, 2>;
uint64_t PcieBytesBetween(const std::array<uint32_t, 6>& before, const std::array<uint32_t, 6>& after);

class SensorReader {
 public:
  // `folder` is /sys/class/tenstorrent/tenstorrent!N.
  SensorReader(std::string folder, bool pcie_rates) : folder_(std::move(folder)), pcie_rates_(pcie_rates) {}
  SensorReading operator()();

 private:
  class Folder;
  void ReadSlowFacts(Folder& chip);
  void ReadPcieRates(Folder& chip, SensorReading& reading);

  std::string folder_, hwmon_;
  bool pcie_rates_;
  SensorReading slow_;  // What seldom changes, and is read seldom.
  std::optional<PcieCounters> counters_;
  Nanos counters_time_ = 0;
};

}  // namespace ttmem
