#pragma once

#include "model/site.h"

namespace ttmem {

// All that describes a buffer, beyond where it lies and how large it is. A job has each combination once, and
// its buffers, events, kernels and failures name that by an id.
struct Facts {
  Site site;
  std::string label;
  bool top_down = false;  // The allocator searched from the top of the pool.
};

// An index into Job::facts. Number 0 always exists, and says nothing.
using FactsId = uint32_t;

}  // namespace ttmem
