// Captures native stacks. Their symbols and lines are found later, outside the job.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace ttmem::tracker {

// The calling thread's stack, innermost first, without the tracker's own frames. It holds return addresses.
class NativeStack {
 public:
  NativeStack() noexcept;
  std::span<const uintptr_t> addresses() const { return {addresses_.data(), size_}; }
  uint64_t Hash() const;

 private:
  std::array<uintptr_t, 64> addresses_;
  size_t size_ = 0;
};

struct NativeFrame {
  std::string module;    // Empty for generated code.
  std::string build_id;  // In hex; empty if the module has none.
  uint64_t offset = 0;   // An address as the module's ELF file gives them.
};

NativeFrame Locate(uintptr_t address);

// The exported symbol that holds an address in ttnn's libraries, mangled. Empty anywhere else.
std::string_view TtnnSymbolAt(uintptr_t address) noexcept;

}  // namespace ttmem::tracker
