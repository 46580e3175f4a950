// What a thread is doing, as the hooks that enclose an allocation or an error tell it to those within.
#pragma once

#include <cstdint>

#include "ledger/records.h"

namespace ttmem::tracker {

// One object, since each use of a thread's variable costs a call.
struct Doing {
  ledger::Role role = ledger::Role::kUnknown;  // Of the buffers that it allocates now.
  bool in_workload = false;                    // It compiles a workload, or waits for the threads that do.
  bool launching = false;                      // An outer hook will report the launch.
  bool collecting = false;                     // It runs Python's collector of cycles.
  uint32_t corruptible = 0;                    // How many scopes of that name it is in.
  // An address in the function that launches an op, from when the outputs exist until the launch.
  uintptr_t builder = 0;
  uintptr_t op_mark = 0;  // An address in the op's function that makes an output, or enqueues its programs.
  const void *spec = nullptr, *topology = nullptr;  // Of the tensor that it allocates now.
  const void* device = nullptr;                     // The mesh or the free list that it last asked about.
};
inline constinit thread_local Doing doing;

// The role of a buffer that this thread allocates now.
ledger::Role RoleNow(Doing& now) noexcept;

// Stands for a class that the runtime returns in the caller's own place, which a hook passes on untouched.
struct InPlace {
  ~InPlace() {}  // NOLINT(modernize-use-equals-default): so that it is never copied.
  void *first, *second;
};

}  // namespace ttmem::tracker
