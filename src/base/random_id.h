#pragma once

#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <string>

#include "base/clock.h"

namespace ttmem {

// Sixteen hex digits that name a ledger or a run. It never waits, so a job may call it.
inline std::string RandomId() {
  uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
    bits = UnixNow() ^ (int64_t{getpid()} << 40);
  std::array<char, 17> digits;
  std::snprintf(digits.data(), digits.size(), "%016" PRIx64, bits);
  return digits.data();
}

}  // namespace ttmem
