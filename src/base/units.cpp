#include "base/units.h"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace ttmem {
namespace {

struct Unit {
  std::string_view names;  // Each between spaces.
  double scale;
};

std::optional<int64_t> ParseQuantity(std::string_view text, std::initializer_list<Unit> units) {
  text = Trim(text);
  const char* first = std::to_address(text.begin());
  const char* last = first + text.size();
  double number = 0;
  const auto [end, error] = std::from_chars(first, last, number, std::chars_format::fixed);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  const std::string_view typed = Trim({end, last});
  if (typed.find(' ') != std::string_view::npos) return std::nullopt;
  std::string name = fmt::format(" {} ", typed);
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const Unit& unit : units) {
    const double value = number * unit.scale;
    if (unit.names.find(name) != std::string_view::npos && value < 0x1p62) return std::llround(value);
  }
  return std::nullopt;
}

}  // namespace

std::string FormatBytes(std::optional<uint64_t> bytes) {
  if (!bytes) return "N/A";
  if (*bytes < 1024) return fmt::format("{} B", *bytes);
  double value = static_cast<double>(*bytes) / 1024;
  const char* prefix = "KMGTPE";
  while (value >= 1023.5) value /= 1024, ++prefix;
  return fmt::format("{:.{}f} {}iB", value, (value < 9.995) + (value < 99.95), *prefix);
}

std::string FormatDuration(Nanos duration) {
  const int64_t seconds = duration / kSecond;
  if (seconds < 1) return fmt::format("{} ms", duration / kMillisecond);
  if (seconds < 60) return fmt::format("{:.1f} s", Seconds(duration));
  if (seconds < 3600) return fmt::format("{} min {} s", seconds / 60, seconds % 60);
  if (seconds < 86400) return fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{} d {} h", seconds / 86400, seconds / 3600 % 24);
}

std::string FormatTime(Nanos unix_time) {
  const time_t seconds = unix_time / kSecond;
  tm local{};
  localtime_r(&seconds, &local);
  char text[32];
  return {text, strftime(text, sizeof text, "%F %T", &local)};
}

uint64_t ParseBytes(std::string_view text) {
  const auto bytes = ParseQuantity(text, {{"  b byte bytes ", 1},
                                          {" k kb ki kib ", 0x1p10},
                                          {" m mb mi mib ", 0x1p20},
                                          {" g gb gi gib ", 0x1p30},
                                          {" t tb ti tib ", 0x1p40}});
  if (!bytes) throw UsageError(fmt::format("'{}' is not a size; write it like 8G, 512 MiB or 1.5gb", text));
  return *bytes;
}

Nanos ParseDuration(std::string_view text) {
  const auto duration = ParseQuantity(text, {{" ms ", 1e6},
                                             {"  s sec secs second seconds ", 1e9},
                                             {" m min mins minute minutes ", 60e9},
                                             {" h hr hour hours ", 3600e9},
                                             {" d day days ", 86400e9}});
  if (!duration) throw UsageError(fmt::format("'{}' is not a duration; write it like 30s, 5min or 2h", text));
  return *duration;
}

}  // namespace ttmem
