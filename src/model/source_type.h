#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ttmem {

// Where a process's figures come from, best first. A process that several see counts once, from the best.
enum class SourceType : uint8_t { kLedger, kAllocator, kLegacy, kCounters, kDriver };

enum class SourceClass : uint8_t {
  kReported,  // The job tells of each buffer.
  kRead,      // Its buffers are read from outside, with nothing of their origin.
  kTotals,    // Only sums are known.
  kHolder,    // Only that it has the chip open.
};

struct SourceDescription {
  std::string_view name;  // Public.
  SourceClass source_class;
  std::string_view help;
};

inline constexpr std::array<SourceDescription, 5> kSourceTypes = {{
    {"ledger", SourceClass::kReported, "The tracker inside the job."},
    {"allocator", SourceClass::kRead, "The job's own allocator, read from outside."},
    {"legacy", SourceClass::kReported, "A client of the legacy socket."},
    {"counters", SourceClass::kTotals, "tt-metal's own counters, which can be far too low."},
    {"driver", SourceClass::kHolder, "The driver's list of holders, which has no figures."},
}};

constexpr const SourceDescription& Describe(SourceType type) {
  return kSourceTypes.at(static_cast<size_t>(type));
}
constexpr std::string_view Name(SourceType type) { return Describe(type).name; }

}  // namespace ttmem
