#pragma once

#include <limits>

#include "analysis/holders.h"

namespace ttmem {

struct ExplainOptions {
  Grouping grouping;
  bool stacks = false;  // Whole stacks: in text under each site, in JSON as its "stack".
  size_t rows = 10;     // Of each table of text; the rest is summed up in a line. JSON is always whole.
  size_t width = 0;     // Of the terminal that the text is fitted to; 0 if it is for none.
};

constexpr size_t kAllRows = std::numeric_limits<size_t>::max();

}  // namespace ttmem
