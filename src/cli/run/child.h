#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"
#include "cli/run/witness.h"

namespace ttmem {

// The job of `ttmem run`. It shares our terminal, descriptors and process group, and starts with the signal
// state that we were given, so it behaves as if we were not there. Make it before any thread.
class Child {
 public:
  // Throws an Error with a shell's status, 127 or 126, if the command cannot be run.
  Child(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment);

  // Waits up to `timeout`, or until `also` is readable, and passes on the signals that did not reach it too.
  // Returns the job's exit status once it has ended: 128 + the signal if one killed it.
  std::optional<int> Wait(Nanos timeout, int also);
  int fatal_signal() const { return fatal_signal_; }

 private:
  void PassOnSignals();

  pid_t pid_ = 0;
  Fd signals_;
  std::optional<Witness> witness_;
  uint64_t witnessed_ = 0;  // What it has told of signals that we have yet to read.
  int fatal_signal_ = 0;
};

}  // namespace ttmem
