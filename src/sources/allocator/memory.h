// Another process's memory, as the kernel hands it out. Only a View reads it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ttmem::allocator {

using Address = uint64_t;
using Word = uint64_t;
constexpr size_t kWord = sizeof(Word);

// Why a process gives no figures.
enum class Problem : uint8_t {
  kGone,
  kDenied,         // Its mappings may not be listed.
  kNotTraceable,   // They may, but its memory may not be read.
  kNoRuntime,      // It has not loaded tt-metal.
  kNoDevice,       // No device was found, or one is being opened.
  kNotUnderstood,  // Its structures are of an unknown layout, damaged, or beyond a limit.
  kBusy,           // It changed during every read.
  kInherited,      // It has only the copy that a fork gave it.
  kBlocked,        // The read has not come back.
};

// Ends a look.
struct Unreadable : std::exception {
  explicit Unreadable(Problem why) : problem(why) {}
  Problem problem;
};

struct Extent {
  Address begin = 0;
  size_t size = 0;
  Address end() const { return begin + size; }
  bool operator==(const Extent&) const = default;
};

struct Mapping {
  Extent extent;
  uint64_t offset = 0;
  bool writable = false;
  std::string path;  // Empty for anonymous memory.
};

// Those in the text of /proc/PID/maps that are private and readable, and either anonymous or of a file that
// has one of the runtime's names. Nothing else may ever be read.
std::vector<Mapping> ReadableMappings(std::string_view maps);

class Memory {
 public:
  static constexpr size_t kMostExtents = 1024;

  virtual ~Memory() = default;
  // As ReadableMappings() gives them, by address.
  virtual std::vector<Mapping> Mappings() = 0;
  // Copies the extents one after another, and returns how many bytes came before the first hole.
  virtual size_t Copy(std::span<const Extent> from, std::byte* to) = 0;
};

// It uses process_vm_readv, which does not stop the process, and which the kernel refuses for a device's
// registers even if they were mapped after the last listing.
class ProcessMemory final : public Memory {
 public:
  explicit ProcessMemory(int32_t pid) : pid_(pid) {}
  std::vector<Mapping> Mappings() override;
  size_t Copy(std::span<const Extent> from, std::byte* to) override;

 private:
  int32_t pid_;
};

}  // namespace ttmem::allocator
