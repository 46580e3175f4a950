#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/fd.h"

namespace ttmem {

// Bit N - 1 is signal N. None if /proc does not tell.
uint64_t PendingSignals(pid_t pid);

// A signal does not say whether it was sent to one process or to a whole group, yet only the first kind may
// be passed on to the job. So an idle process stands beside us, in which the other kind stays pending. It is
// `cat` and not a fork, since whoever signals ttmem by name must not reach it.
class Witness {
 public:
  // It sees the signals that the calling thread has blocked. If it cannot be started, it sees none.
  Witness() { Start(); }
  ~Witness();
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;

  // The signals that it has got since the last call, as for PendingSignals().
  uint64_t TakeSignals();
  // A child of ours has been reaped. If it was the witness, its pid may soon be a stranger's.
  void NoteReaped(pid_t pid) {
    if (pid == pid_) pid_ = 0;
  }

 private:
  void Start();

  pid_t pid_ = 0;
  Fd input_;  // It ends when this is closed, so it cannot outlive us.
};

}  // namespace ttmem
