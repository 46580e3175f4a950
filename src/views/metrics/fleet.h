// What `ttmem fleet` prints.
#pragma once

#include "model/fleet.h"

namespace ttmem {

std::string FleetText(const Fleet& fleet);
std::string FleetJsonText(const Fleet& fleet);

}  // namespace ttmem
