// What `ttmem attach` learns of a process from /proc, without stopping it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.h"

namespace ttmem::attach {

struct Addresses {
  uint64_t begin = 0, end = 0;
};

// Stays with one process and one program, even if the pid is reused or the process calls exec.
class RunningJob {
 public:
  // Throws an Error that says why the tracker cannot be loaded into it.
  explicit RunningJob(pid_t pid);

  pid_t pid() const { return pid_; }
  std::string Path(const std::string& name) const;  // In its folder of /proc.
  // Its path, as the job names it. Empty if it has none.
  const std::string& ledger() const { return ledger_; }
  bool HasEnded() const;
  bool IsStopped() const;
  pid_t Tracer() const;  // 0 if it has none.

  // A word that exec chooses at random.
  struct Mark {
    uint64_t address = 0, value = 0;
  };
  const Mark& mark() const { return mark_; }

  const Addresses& libc() const { return libc_.code; }
  // That of Python, tt-metal and ttnn, which never runs under a lock of the C library's.
  const std::vector<Addresses>& own_code() const { return own_code_; }
  uint64_t LibcFunction(const std::string& name) const;  // Throws an Error.
  // Executable zeros after the code of a library that will stay loaded. Throws an Error.
  uint64_t FindRoom(size_t size) const;

 private:
  struct Module {
    uint64_t base = 0;
    Addresses code;
  };

  std::string StatusField(const std::string& name) const;
  void ReadMaps();
  void ReadMark();
  template <typename T>
  std::optional<T> Read(uint64_t address) const;

  pid_t pid_;
  Fd memory_;
  std::string ledger_;
  Mark mark_;
  Module libc_;
  std::vector<Module> lasting_;
  std::vector<Addresses> own_code_;
};

}  // namespace ttmem::attach
