// The entry points of a ttsim library, and the gateway's PCIe side: its BARs, and the windows onto its NOC.

#include "board.h"

namespace n300 {
namespace {

constexpr uint64_t kBar0 = uint64_t{1} << 32, kBar2 = uint64_t{2} << 32, kBar4 = uint64_t{3} << 32;
// Offsets in BAR 0. BAR 4 shows its last 32 MiB again.
constexpr uint64_t kBar4Start = 0x1e00'0000, kWindowsEnd = 0x1f00'0000, kWindowRegisters = 0x1fc0'0000;
constexpr uint64_t kArcMemoryStart = 0x1fe8'0000, kArcRegistersStart = 0x1ff0'0000;

struct WindowRange {
  uint64_t start;
  uint32_t first, size_bits;
};
constexpr WindowRange kWindowRanges[] = {{0xb00'0000, 166, 24}, {0x9c0'0000, 156, 21}, {0, 0, 20}};

Chip& Gateway() {
  static Chip remote(nullptr), gateway(&remote);
  return gateway;
}

struct Place {
  Core core;
  uint64_t address;
};

// What is on no core is kept under a core that does not exist.
constexpr Core kPcie = UINT32_MAX;

Place Resolve(uint64_t bus_address) {
  if (bus_address >= kBar2 && bus_address < kBar4) return {kPcie, bus_address};
  const uint64_t offset = bus_address >= kBar4 ? bus_address - kBar4 + kBar4Start : bus_address - kBar0;
  if (offset >= kArcRegistersStart) return {kArc, kArcRegisters + offset - kArcRegistersStart};
  if (offset >= kArcMemoryStart) return {kArc, kArcMemory + offset - kArcMemoryStart};
  if (offset >= kWindowsEnd) return {kPcie, offset};

  const WindowRange* range = kWindowRanges;
  while (offset < range->start) ++range;
  // A window's register holds the high bits of a 36-bit address, and above them the core.
  const uint64_t at = kWindowRegisters + 8 * (range->first + ((offset - range->start) >> range->size_bits));
  const uint64_t setting = Gateway().Read(kPcie, at) | uint64_t{Gateway().Read(kPcie, at + 4)} << 32;
  const uint64_t target = setting << range->size_bits | offset % (uint64_t{1} << range->size_bits);
  return {static_cast<Core>(target >> 36 & 0xfff), target & 0xf'ffff'ffff};
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void libttsim_init() {}
void libttsim_exit() {}
void libttsim_clock(uint32_t /*cycles*/) {}
void libttsim_set_pci_dma_mem_callbacks(void* /*read*/, void* /*write*/) {}

uint32_t libttsim_pci_config_rd32(uint32_t function, uint32_t offset) {
  if (function != 0) return UINT32_MAX;
  switch (offset) {
    case 0x00:
      return 0x401e'1e52;  // A Wormhole, by Tenstorrent.
    case 0x14:
      return kBar0 >> 32;
    case 0x1c:
      return kBar2 >> 32;
    case 0x24:
      return kBar4 >> 32;
    default:
      return 0;
  }
}

void libttsim_pci_mem_rd_bytes(uint64_t address, uint32_t* words, uint32_t size) {
  for (uint32_t i = 0; i < size / 4; ++i) {
    const Place place = Resolve(address + 4 * i);
    words[i] = Gateway().Read(place.core, place.address);
  }
}

void libttsim_pci_mem_wr_bytes(uint64_t address, const uint32_t* words, uint32_t size) {
  for (uint32_t i = 0; i < size / 4; ++i) {
    const Place place = Resolve(address + 4 * i);
    Gateway().Write(place.core, place.address, words[i]);
  }
}

void libttsim_tile_rd_bytes(uint32_t x, uint32_t y, uint64_t address, uint32_t* words, uint32_t size) {
  for (uint32_t i = 0; i < size / 4; ++i) words[i] = Gateway().Read(CoreAt(x, y), address + 4 * i);
}

void libttsim_tile_wr_bytes(uint32_t x, uint32_t y, uint64_t address, const uint32_t* words, uint32_t size) {
  for (uint32_t i = 0; i < size / 4; ++i) Gateway().Write(CoreAt(x, y), address + 4 * i, words[i]);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace n300
