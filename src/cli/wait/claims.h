// Keeps two waiters from starting commands on one chip.
#pragma once

#include "base/fd.h"
#include "cli/wait/sets.h"

namespace ttmem {

struct Claim {
  std::vector<std::string> names;  // For TT_VISIBLE_DEVICES. Empty if no choice could be had.
  // Left open across exec, so they last as long as the command, and cover the time before it opens the chips.
  std::vector<Fd> locks;
  bool may_be_unlinked = false;
  int64_t free_chips = 0;  // All that were free and unclaimed.
};

// Takes the first choice that is free. The chips of another host can only be named.
Claim ClaimChips(const std::vector<Slot>& slots, const std::vector<Choice>& choices, bool this_host);

}  // namespace ttmem
