// What /proc tells of a process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace ttmem::family {

// Up to `limit` bytes. Nothing if the file cannot be opened, with the cause in errno.
std::optional<std::string> ReadProcFile(const std::string& path, size_t limit);

struct ProcessStat {
  pid_t pid = 0;     // As /proc numbers it, which getpid() need not.
  std::string name;  // The kernel's short name for the program, with '?' for all but printable ASCII.
  pid_t parent = 0;
  bool ended = false;
  bool busy = false;    // It is running, or waits for a core or a disk.
  bool forked = false;  // It has not called exec since its fork.
  uint64_t start_ticks = 0;
  uint64_t mapped_bytes = 0;
  uint64_t stack = 0;  // An address that exec chooses anew. 0 if we may not know it.
};

// `process` is a pid, or "self".
std::optional<ProcessStat> ReadStat(const std::string& process);

}  // namespace ttmem::family
