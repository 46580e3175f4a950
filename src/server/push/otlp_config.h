#pragma once

#include "server/push/destination.h"

namespace ttmem {

struct OtlpConfig {
  PushTarget endpoint;
  bool metrics = true, traces = true;
  Nanos interval = 15 * kSecond, timeout = 10 * kSecond;
  size_t queue = 256;
};

}  // namespace ttmem
