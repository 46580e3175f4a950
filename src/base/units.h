// Sizes and durations, as people read and type them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"

namespace ttmem {

std::string FormatBytes(std::optional<uint64_t> bytes);  // "512 B", "1.50 GiB", "N/A"
std::string FormatDuration(Nanos duration);              // "120 ms", "4.2 s", "3 min 20 s", "2 h 5 min"
std::string FormatTime(Nanos unix_time);                 // "2026-01-31 14:05:09", in local time

// "8G", "8 GiB", "1.5gb", "4096". Every unit is a power of 1024, as memory is sold. Throws a UsageError.
uint64_t ParseBytes(std::string_view text);
// "500ms", "30s", "5 min", "2h", "1d"; a bare number is seconds. Throws a UsageError.
Nanos ParseDuration(std::string_view text);

}  // namespace ttmem
