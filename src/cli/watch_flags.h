#pragma once

#include "cli/command.h"

namespace ttmem {

// The flags that `status` and `top` share.
class WatchFlags {
 public:
  void Declare(Flags& flags);
  // Throws a UsageError.
  HostOptions Read() const;

 private:
  std::string refresh_ = "1000";
  bool remote_ = false;
};

}  // namespace ttmem
