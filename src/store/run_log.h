// The log that follows the last page of a run file's database. docs/internals/formats.md gives the format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace ttmem {

// The numbers are stored.
enum class RecordKind : uint32_t { kJob = 1, kEvents = 2, kEnd = 3 };

struct LogRecord {
  RecordKind kind = RecordKind::kJob;
  std::string job_id;
  uint32_t count = 0;  // Of events.
  uint32_t checksum = 0, size = 0;
  uint64_t offset = 0;  // These three are of the payload.
};

// Returns how many bytes it appended. None, with the cause in errno, unless all were written.
std::optional<uint64_t> AppendRecord(const Fd& file, RecordKind kind, std::string_view job_id, uint32_t count,
                                     std::string_view payload);

// The record that begins at `offset`, without reading its payload. None if it is not whole before `end`.
std::optional<LogRecord> ReadRecord(const Fd& file, uint64_t offset, uint64_t end);

}  // namespace ttmem
