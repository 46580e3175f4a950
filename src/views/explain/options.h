#pragma once

#include <limits>

#include "analysis/holders.h"

namespace ttmem {

struct ExplainOptions {
  Grouping grouping;
  bool stacks = false;  // Whole stacks: in text under each site, in JSON as its "stack". See WithStacks().
  size_t rows = 10;     // Of each table of text; the rest is summed up in a line. JSON is always whole.
  size_t width = 0;     // Of the terminal that the text is fitted to; 0 if it is for none.
  bool latest_failure_only = false;
  bool unchanged_sites = false;  // A diff lists them too.

  // A stack that is shown must be that of the whole row, so each gets its own.
  ExplainOptions WithStacks(bool wanted = true) const {
    ExplainOptions options = *this;
    options.stacks = options.grouping.by_stack = wanted;
    return options;
  }
};

constexpr size_t kAllRows = std::numeric_limits<size_t>::max();

}  // namespace ttmem
