#pragma once

#include "sources/source.h"

namespace ttmem {

struct JoinedChips {
  std::vector<ChipSighting> chips;  // One for each chip, in order, with `index` set.
  std::vector<size_t> places;       // For each sighting, its chip.
};

// Finds out which sightings are of the same chip. Where they disagree, the earlier one is believed.
JoinedChips JoinChips(const std::vector<ChipSighting>& sightings);

}  // namespace ttmem
