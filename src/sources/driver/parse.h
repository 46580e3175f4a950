// The text of the driver's files.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "model/telemetry.h"

namespace ttmem {

// The whole text, but for white space around it, must be the number. Base 16 allows a leading 0x.
std::optional<uint64_t> ParseUnsigned(std::string_view text, int base = 10);

// Major and minor of "2.10.1-pre"; 0 for what is missing.
using Version = std::pair<uint64_t, uint64_t>;
Version ParseVersion(std::string_view text);

// Whether this release of the driver lists each chip's holders.
inline bool NamesHolders(std::string_view driver_version) {
  return ParseVersion(driver_version) >= Version{2, 5};
}
constexpr std::string_view kNoHoldersNotice =
    "this driver does not say who holds a chip; upgrade to tt-kmd 2.7.0 or later";

// The generation of "16.0 GT/s PCIe".
std::optional<uint32_t> ParseLinkSpeed(std::string_view text);

// Each holder once. 0 stands for all that are in a pid namespace that the reader cannot see.
std::set<int32_t> ParsePids(std::string_view text);

// By pid.
std::map<int32_t, HostMappings> ParseMappings(std::string_view text);

}  // namespace ttmem
