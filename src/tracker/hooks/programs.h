// What is known of each live program. All of it needs the registry's lock.
#pragma once

#include <array>
#include <vector>

#include "tracker/hooks/registry.h"

namespace ttmem::tracker {

struct AddressRange {
  uint64_t base = UINT64_MAX, end = 0;

  bool empty() const { return end == 0; }
  void Add(const AddressRange& other) { *this = {std::min(base, other.base), std::max(end, other.end)}; }
};

struct Program {
  std::array<AddressRange, 2> buffers;  // By ledger::ProgramBufferKind.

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
