// Which chips a runtime's numbers stand for, from UMD's ClusterDescriptor.
#pragma once

#include <map>

#include "model/job.h"
#include "sources/allocator/view.h"

namespace ttmem::allocator {

using Cluster = std::map<int32_t, JobChip>;  // By logical id.

// From the descriptor that is nearest to the pointers in `roots`. Empty if there is none, or if several are
// as near and disagree.
Cluster FindCluster(View& view, const Extent& roots);

// Whether these words, of a std::unordered_map, have its default load factor.
constexpr size_t kMapCount = 0x18, kMapLoadFactor = 0x20, kMapSize = 0x38;
inline bool IsLoadFactor(Word word) { return static_cast<uint32_t>(word) == 0x3f80'0000; }

}  // namespace ttmem::allocator
