// Which site held which addresses over time, as a picture whose size does not depend on the run's length.
#pragma once

#include "views/export/export.h"

namespace ttmem {

constexpr FactsId kFreeCell = ~FactsId{0};

struct TimeSpan {
  Nanos from = 0, to = 0;  // `to` is later.
};
TimeSpan LifeOf(const Job& job, const Pool& pool);

// Covers the pool's life, and the addresses that it used. An allocator hands out from both ends, so a wide
// middle that was never used is left out: `skipped` addresses from `fold`. A cell shows a buffer that
// touched it, so nothing is too small or too brief to be seen.
struct AddressGrid {
  uint32_t columns = 0, rows = 0;
  Bytes low = 0, bytes_per_row = 1, fold = 0, skipped = 0;
  std::vector<FactsId> cells;  // Column after column.

  FactsId at(uint32_t column, uint32_t row) const { return cells[size_t{column} * rows + row]; }
};

// Has no grid for a pool in which no buffer with an address was seen. Reads the events twice.
std::map<PoolId, AddressGrid> DrawAddressGrids(const Run& run, size_t job, const std::vector<PoolId>& pools,
                                               uint32_t columns, uint32_t rows, const ExportOptions& options);

}  // namespace ttmem
