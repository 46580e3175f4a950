#pragma once

#include <optional>

#include "tracker/guest/sites.h"
#include "tracker/hooks/doing.h"

namespace ttmem::tracker {

// The tensor that this thread allocates now, if any. `buffer` is the runtime's Buffer for it, or null. What
// this release does not tell, or keeps in a layout that we do not know, stays unknown.
std::optional<TensorFacts> TensorNow(const Doing& now, const void* buffer, size_t chips) noexcept;

// The rest are of a ttnn::Tensor.
bool IsAllocated(const void* tensor);

struct Storage {
  const void* buffer;
  uint64_t address;
  bool in_dram;
};
// It must be allocated. None if it lies on the host.
std::optional<Storage> StorageOf(const void* tensor) noexcept;
const void* MeshOf(const void* tensor) noexcept;  // It must have a storage.
// With no placement.
std::optional<TensorFacts> TensorOf(const void* tensor, const void* buffer);

}  // namespace ttmem::tracker
