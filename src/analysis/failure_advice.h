#pragma once

#include "analysis/failures.h"

namespace ttmem {

// Needs all the rest of the explanation.
std::vector<Advice> AdviseOn(const Explanation& e);

}  // namespace ttmem
