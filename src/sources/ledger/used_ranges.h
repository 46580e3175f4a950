#pragma once

#include <vector>

#include "model/memory.h"

namespace ttmem {

// The addresses of a pool that are in use. Neighbours merge, so its size follows the holes, not the buffers.
class UsedRanges {
 public:
  // Whatever the range was before. So changes that it already reflects can be made again, in their order.
  void Mark(Bytes address, Bytes size, bool used);
  Bytes LargestFree(Bytes base, Bytes capacity) const;
  size_t size() const { return edges_.size() / 2; }

 private:
  std::vector<Bytes> edges_;  // Rising: where each range begins, and then ends.
};

}  // namespace ttmem
