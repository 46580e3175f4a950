#pragma once

#include "model/snapshot.h"

namespace ttmem {

// One line for each chip and GPU.
std::string ListText(const Snapshot& snapshot);
// All that is known of each chip and of its holders.
std::string DetailsText(const Snapshot& snapshot);

}  // namespace ttmem
