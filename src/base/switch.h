#pragma once

#include <strings.h>

#include <algorithm>
#include <array>

namespace ttmem {

// Whether a variable's value switches something off. python/ttmem/_tracker.py has the same words.
inline bool MeansOff(const char* value) {
  const std::array off = {"0", "false", "no", "off"};
  return std::any_of(off.begin(), off.end(), [&](const char* word) { return strcasecmp(value, word) == 0; });
}

}  // namespace ttmem
