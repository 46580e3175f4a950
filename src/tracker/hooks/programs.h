// What is known of each live program. All of it needs the registry's lock.
#pragma once

#include <array>
#include <bitset>
#include <vector>

#include "tracker/hooks/registry.h"

namespace ttmem::tracker {

// As tt-metal lays it out.
struct CoreRange {
  size_t x, y, last_x, last_y;
};

// Where some of a program's buffers lie. Those on different cores overlap, and so never add up.
struct Layout {
  static constexpr size_t kSide = 32;  // Of the largest grid.

  bool empty() const { return end == 0; }
  uint32_t core_count() const { return cores_known ? cores.count() : 0; }
  void Add(uint64_t from, uint64_t to);
  void Add(const CoreRange& range);

  uint64_t base = 0, end = 0;
  std::bitset<kSide * kSide> cores;
  bool cores_known = true;
};

struct Program {
  Layout Whole() const;

  std::array<Layout, 2> buffers;   // By ledger::ProgramBufferKind.
  bool checked = false;            // The runtime has been seen to check them, so they are known.
  const void* workload = nullptr;  // The MeshWorkloadImpl that has it.

  struct Kernel {
    const Group* group;
    const ledger::Writer* writer;  // The ledger that `id` is in.
    ledger::KernelId id;
  };
  std::vector<Kernel> kernels;  // Application kernels only; the system's belong to their device.
};

// The record of a ProgramImpl, made if there is none.
Program& ProgramOf(const void* object);

}  // namespace ttmem::tracker
