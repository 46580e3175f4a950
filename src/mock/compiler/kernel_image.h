#pragma once

#include <cstddef>
#include <span>

namespace ttmem::mock {

// The smallest RISC-V ELF executable that the runtime takes for a kernel, on every kind of core.
std::span<const std::byte> KernelImage();

}  // namespace ttmem::mock
