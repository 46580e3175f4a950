// A stand-in for one n300, at the level of registers, for the real tt-umd to discover and read.
//
// STANDIN_FAULTS names a folder. While a file of one of these names is in it, that fault is on:
//   busy          the gateway serves no remote request, so UMD meets its Ethernet timeout
//   dead          telemetry words read as all ones
//   old_firmware  firmware 18.3, which has other telemetry tags
#pragma once

#include <cstdint>
#include <map>
#include <utility>

namespace n300 {

// A core's place on the NOC, packed as the hardware packs it.
using Core = uint32_t;
constexpr Core CoreAt(uint32_t x, uint32_t y) { return x | y << 6; }

// The management core, and its two regions.
constexpr Core kArc = CoreAt(0, 10);
constexpr uint64_t kArcRegisters = 0x8'8000'0000, kArcMemory = 0x8'1000'0000;

class Chip {
 public:
  // A gateway is given its remote chip.
  explicit Chip(Chip* behind);

  uint32_t Read(Core core, uint64_t address);
  void Write(Core core, uint64_t address, uint32_t value);

 private:
  uint32_t& Word(Core core, uint64_t address) { return memory_[{core, address}]; }
  void PublishTables();
  void PublishLinks();
  void ServeRequests(Core core);

  Chip* behind_;
  uint32_t remote_;  // 0 or 1.
  uint32_t beats_ = 0;
  std::map<std::pair<Core, uint64_t>, uint32_t> memory_;
};

}  // namespace n300
