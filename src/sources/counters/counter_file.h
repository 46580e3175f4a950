// The file in which tt-metal counts each process's buffers on one chip: tt_device_<id>_memory.
#pragma once

#include "model/memory.h"

namespace ttmem {

constexpr size_t kCounterFileBytes = 8576;

struct CounterSlot {
  int32_t pid = 0;  // In the writer's namespace. Nothing clears the slot of a killed process.
  PerKind<Bytes> used_bytes;
  Nanos updated_unix = 0;
  std::string name;
};

struct CounterFile {
  uint32_t version = 0;
  uint32_t attached = 0;  // Changes when a process maps the file, or lets go of it.
  int32_t logical_id = 0;
  bool remote = false;
  std::vector<CounterSlot> slots;  // Those in use.
};

enum class CounterStatus : uint8_t { kRead, kNotReady, kUnknownLayout };

CounterStatus ParseCounterFile(std::string_view bytes, CounterFile& file);
// The number in a counter file's name; none for any other name.
std::optional<uint64_t> CounterFileId(std::string_view name);

}  // namespace ttmem
