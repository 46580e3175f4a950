// Reads the texts that tt-metal produces: errors, symbol names, kernel paths and its cluster descriptor.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ledger/records.h"

namespace ttmem::tracker {

// What the text does not give is 0.
struct RuntimeError {
  ledger::FailureClass cause = ledger::FailureClass::kOther;
  std::string_view message;  // Without the source position and the backtrace that the runtime adds.
  uint64_t requested_bytes_per_bank = 0;  // For the trace region, the whole size of all live traces.
  uint64_t program_end = 0;               // Of a trace that overlaps, the address of its own buffer.
  // What the request ran into: a floor, the lowest L1 buffer, a capture's highest address, or a size.
  uint64_t limit = 0;
  std::optional<uint64_t> kept_address;  // The allocator took a block here, and threw without giving it back.
};

RuntimeError ParseRuntimeError(std::string_view text);

// The op that a mangled name mentions, such as "BinaryNgDeviceOperation". Empty if there is none.
std::string_view OpInSymbol(std::string_view mangled);

// The kernel's name in the path of one of its binaries, .../kernels/NAME/HASH/PROCESSOR/PROCESSOR.elf.
std::string_view KernelName(std::string_view path);

// Arch, board, device number and PCI address by logical id, from the block-style YAML that UMD writes.
std::map<uint32_t, ledger::Chip> ParseDescriptor(std::string_view yaml);

}  // namespace ttmem::tracker
