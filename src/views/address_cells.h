#pragma once

#include "analysis/layout.h"

namespace ttmem {

// `range` in `count` equal cells, each with the largest of the buffers that touch it, or null if none does.
std::vector<const Buffer*> AddressCells(Range range, std::span<const Buffer> buffers, size_t count);

}  // namespace ttmem
