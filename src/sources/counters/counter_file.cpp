#include "sources/counters/counter_file.h"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace ttmem {
namespace {

// tt-metal's layout, versions 1 to 4. Five counters: DRAM, L1, L1_SMALL, TRACE, circular buffers.
struct RawChip {
  uint32_t logical_id, remote;
  uint64_t counters[5];
};
struct RawSlot {
  int32_t pid;
  uint64_t counters[5];
  int64_t updated_unix;
  char name[64];
};
struct RawFile {
  uint32_t version, slots_used;
  int64_t updated_unix;
  uint32_t attached;
  uint64_t board_serial, chip_id;
  uint32_t logical_id;
  uint64_t totals[5];  // Not used: they keep the bytes of killed processes.
  RawChip chips[16];
  RawSlot slots[64];
  uint32_t state;
  char unused[36];
};
static_assert(offsetof(RawFile, chips) == 88 && offsetof(RawFile, slots) == 856 &&
              sizeof(RawFile) == kCounterFileBytes);

constexpr uint32_t kNewestVersion = 4, kReady = 0x52454459;
// Far above any chip's memory. A free that was counted without its allocation wraps below zero.
constexpr Bytes kMostBytes = Bytes{1} << 48;

}  // namespace

CounterStatus ParseCounterFile(std::string_view bytes, CounterFile& file) {
  if (bytes.find_first_not_of('\0') == std::string_view::npos) return CounterStatus::kNotReady;
  if (bytes.size() < sizeof(RawFile)) return CounterStatus::kNotReady;
  RawFile raw;
  std::memcpy(&raw, bytes.data(), sizeof raw);
  if (raw.version > kNewestVersion || bytes.size() != sizeof raw) return CounterStatus::kUnknownLayout;
  if (raw.version == 0 || (raw.version == 4 && raw.state != kReady)) return CounterStatus::kNotReady;

  file = {.version = raw.version,
          .attached = raw.attached,
          .logical_id = static_cast<int32_t>(raw.logical_id & INT32_MAX)};
  file.remote = std::any_of(std::begin(raw.chips), std::end(raw.chips), [&](const RawChip& chip) {
    return chip.logical_id == raw.logical_id && chip.remote == 1;
  });
  for (const RawSlot& slot : raw.slots) {
    if (slot.pid <= 0) continue;
    CounterSlot& parsed = file.slots.emplace_back();
    parsed.pid = slot.pid;
    parsed.updated_unix = slot.updated_unix;
    parsed.name.assign(slot.name, strnlen(slot.name, sizeof slot.name));
    for (const Kind kind : kKinds) {
      const Bytes used = slot.counters[static_cast<size_t>(kind)];
      if (used < kMostBytes) parsed.used_bytes[kind] = used;
    }
  }
  return CounterStatus::kRead;
}

std::optional<uint64_t> CounterFileId(std::string_view name) {
  constexpr std::string_view kPrefix = "tt_device_";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  uint64_t id = 0;
  const char* const end = name.data() + name.size();
  const auto [stop, error] = std::from_chars(name.data() + kPrefix.size(), end, id);
  return error == std::errc() && std::string_view(stop, end - stop) == "_memory" ? std::optional(id)
                                                                                 : std::nullopt;
}

}  // namespace ttmem
