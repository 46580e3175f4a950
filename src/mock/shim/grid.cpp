// On a mock, the runtime checks a program's cores against the grid that worker dispatch would leave, whatever
// the mesh was opened with. An n300 or T3000 dispatches from Ethernet cores and has one row more, so each
// large matmul is refused. The check is given the grid that the device itself reports, as it is on hardware.
#include <atomic>
#include <cstddef>

#include "mock/shim/original.h"

#define DEVICE_GRID "_ZNK2tt8tt_metal6Device30compute_with_storage_grid_sizeEv"
#define CHECK_CORES \
  "_ZN2tt8tt_metal12experimental22ValidateWorkUnitFieldsERKNS1_17ValidationContextERKNS_7xy_pairE"

namespace ttmem::mock {

struct Grid {
  size_t columns, rows;
};

Grid DeviceGrid(const void* device) TTMEM_REPLACES(DEVICE_GRID);
void CheckCores(const void* context, const Grid& grid) TTMEM_REPLACES(CHECK_CORES);

namespace {

// Of the device that was asked last. The runtime itself requires all its open chips to be alike.
std::atomic<size_t> columns, rows;

}  // namespace

Grid DeviceGrid(const void* device) {
  static auto* const original = Original<decltype(DeviceGrid)>(DEVICE_GRID);
  const Grid grid = original(device);
  columns = grid.columns;
  rows = grid.rows;
  return grid;
}

void CheckCores(const void* context, const Grid& grid) {
  static auto* const original = Original<decltype(CheckCores)>(CHECK_CORES);
  original(context, rows == 0 ? grid : Grid{columns, rows});
}

}  // namespace ttmem::mock
