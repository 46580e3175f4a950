// Reads the texts that tt-metal produces: errors, symbol names, kernel paths and its cluster descriptor.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "model/job.h"

namespace ttmem::tracker {

// The fields are those of Failure; what the text does not give is 0.
struct RuntimeError {
  FailureCause cause = FailureCause::kOther;
  std::string_view message;  // Without the source position and the backtrace that the runtime adds.
  Bytes requested_bytes_per_bank = 0, address_limit = 0, program_end = 0, limit = 0;
  std::optional<Bytes> kept_address;  // The allocator took a block here, and threw without giving it back.
};

RuntimeError ParseRuntimeError(std::string_view text);

// The op that a mangled name mentions, such as "BinaryNgDeviceOperation". Empty if there is none.
std::string_view OpInSymbol(std::string_view mangled);

// The kernel's name in the path of one of its binaries, .../kernels/NAME/HASH/PROCESSOR/PROCESSOR.elf.
std::string_view KernelName(std::string_view path);

// Arch, board, device number and PCI address by logical id, from the block-style YAML that UMD writes.
std::map<int32_t, JobChip> ParseDescriptor(std::string_view yaml);

}  // namespace ttmem::tracker
