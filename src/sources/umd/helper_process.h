#pragma once

#include <sys/types.h>

#include "base/fd.h"
#include "sources/driver/driver_source.h"

namespace ttmem {

// One run of helper.py, which sees one board. Its destruction kills it, and never waits for it.
class HelperProcess {
 public:
  // Throws an Error if `python` cannot be started.
  HelperProcess(const std::string& python, const Gateway& gateway, Nanos interval);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  ~HelperProcess();

  // The whole lines that have come since the last call.
  std::vector<std::string> ReadLines();
  bool ended() const { return ended_; }

 private:
  pid_t pid_ = 0;
  Fd replies_;
  std::string partial_line_;
  bool ended_ = false;
};

}  // namespace ttmem
