#pragma once

#include "model/memory.h"

namespace ttmem {

// The names are ttnn's, in lower case, and empty if unknown.
struct Tensor {
  std::vector<uint32_t> shape, padded_shape;  // On one chip. The second is empty if unknown.
  std::string dtype, layout, memory_layout;
  std::string placement;  // "replicated" or "sharded" over the mesh; empty on one chip.
  uint32_t cores = 0;     // Of one that is sharded in its memory.

  auto operator<=>(const Tensor&) const = default;
};

// With no padding. The exponents that a block format shares are data.
std::optional<Bytes> DataBytes(const Tensor& tensor);

// What a tensor's layout adds to its data, which another shape or layout would give back.
struct Padding {
  Bytes bytes = 0;
  std::vector<size_t> axes;  // Those of the shape that cause it.
  Bytes row_bytes = 0;       // Not 0 if it is that of rows, each of this size before it is rounded up.
};
// Each row of an interleaved tensor takes a multiple of its pool's `alignment`.
Padding PaddingOf(const Tensor& tensor, uint32_t alignment);

// The same tensor with another shape, padded as its layout needs.
Tensor WithShape(Tensor tensor, std::vector<uint32_t> shape);
// What an interleaved tensor takes of each bank. None if it is sharded, or its type or layout is unknown.
std::optional<Bytes> BytesPerBank(const Tensor& tensor, uint32_t banks, uint32_t alignment);

}  // namespace ttmem
