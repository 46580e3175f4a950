#include "views/address_cells.h"

#include <algorithm>

namespace ttmem {

std::vector<const Buffer*> AddressCells(Range range, std::span<const Buffer> buffers, size_t count) {
  std::vector<const Buffer*> cells(count);
  const auto cell_of = [&](Bytes address) {
    const double share = static_cast<double>(address - range.begin) / static_cast<double>(range.size());
    return std::min(static_cast<size_t>(share * count), count - 1);
  };
  for (const Buffer& buffer : buffers) {
    const Range inside{std::max(buffer.address, range.begin), std::min(AddressRange(buffer).end, range.end)};
    if (inside.size() == 0 || count == 0) continue;
    for (size_t i = cell_of(inside.begin), last = cell_of(inside.end - 1); i <= last; ++i) {
      if (cells[i] == nullptr || cells[i]->bytes_per_bank < buffer.bytes_per_bank) cells[i] = &buffer;
    }
  }
  return cells;
}

}  // namespace ttmem
