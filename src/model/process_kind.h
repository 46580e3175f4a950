// What can be asked of a process, going by its source.
#pragma once

#include "model/snapshot.h"

namespace ttmem {

// Its allocator is read from outside, so it has buffers, but no sites, peaks or failures.
inline bool IsRead(const Process& process) {
  return Describe(process.source).source_class == SourceClass::kRead;
}
// It has all of those.
inline bool IsTracked(const Process& process) { return !process.job_id.empty() && !IsRead(process); }

}  // namespace ttmem
