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
// state that we were given, so it behaves as if we were not there. Its orphans become our children. Make it
// before any thread.
class Child {
 public:
  // The job reads nothing, writes to a log, and has a process group of its own. That is killed when its time
  // is up, when we are told to end, and with this object.
  struct Unattended {
    int log = -1;
    std::optional<Nanos> timeout;
  };

  // Throws an Error with a shell's status, 127 or 126, if the command cannot be run.
  Child(const std::vector<std::string>& command, const std::map<std::string, std::string>& environment,
        std::optional<Unattended> unattended = std::nullopt);

  ~Child();

  // Waits up to `timeout`, or until `also` is readable. While the command runs, it passes on the signals that
  // did not reach it too.
  void Wait(Nanos timeout, int also);
  // From now on, signals have their usual effect on us.
  void StopWatching();

  // Once the command has ended: 128 + the signal if one killed it.
  std::optional<int> status() const { return status_; }
  int fatal_signal() const { return fatal_signal_; }
  // Of an unattended one: whether we killed it for its time, or for which signal.
  bool timed_out() const { return timed_out_; }
  int interruption() const { return interruption_; }

 private:
  void PassOnSignals();
  void Reap();

  pid_t pid_ = 0;
  Fd signals_;
  std::optional<Witness> witness_;
  uint64_t witnessed_ = 0;  // What it has told of signals that we have yet to read.
  std::optional<int> status_;
  int fatal_signal_ = 0;
  bool unattended_, timed_out_ = false;
  Nanos deadline_ = INT64_MAX;
  int interruption_ = 0;
};

// Whether this process has a child that it has not reaped.
bool HasChildren();

}  // namespace ttmem
