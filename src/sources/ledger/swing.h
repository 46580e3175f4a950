#pragma once

#include <algorithm>

#include "model/memory.h"

namespace ttmem {

// The least and the most that something used over a time.
struct Swing {
  Bytes low = 0, high = 0;

  // Of the sum of two. They may have been highest at different times, so this is only what is certain.
  void Add(const Swing& other) { *this = {low + other.low, std::max(high + other.low, low + other.high)}; }
};

}  // namespace ttmem
