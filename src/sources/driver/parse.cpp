#include "sources/driver/parse.h"

#include <charconv>

#include "base/text.h"

namespace ttmem {
namespace {

std::optional<int32_t> ParsePid(std::string_view text) {
  const auto pid = ParseUnsigned(text);
  if (!pid || *pid > INT32_MAX) return std::nullopt;
  return static_cast<int32_t>(*pid);
}

uint64_t LeadingNumber(std::string_view text, int base = 10) {
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, base);
  return value;
}

Bytes SizeIn(std::string_view details) {
  constexpr std::string_view kMark = "size=0x";
  const size_t at = details.find(kMark);
  return at == std::string_view::npos ? 0 : LeadingNumber(details.substr(at + kMark.size()), 16);
}

}  // namespace

std::optional<uint64_t> ParseUnsigned(std::string_view text, int base) {
  text = Trim(text);
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

Version ParseVersion(std::string_view text) {
  const size_t dot = text.find('.');
  return {LeadingNumber(text), dot == std::string_view::npos ? 0 : LeadingNumber(text.substr(dot + 1))};
}

std::optional<uint32_t> ParseLinkSpeed(std::string_view text) {
  constexpr uint64_t kWholeGigatransfers[] = {2, 5, 8, 16, 32, 64};
  const uint64_t speed = LeadingNumber(text);
  for (uint32_t i = 0; i < std::size(kWholeGigatransfers); ++i) {
    if (speed == kWholeGigatransfers[i]) return i + 1;
  }
  return std::nullopt;
}

std::set<int32_t> ParsePids(std::string_view text) {
  std::set<int32_t> pids;
  for (const std::string_view line : Split(text, '\n')) {
    for (const std::string_view word : Split(line, ' ')) {
      if (const auto pid = ParsePid(word)) pids.insert(*pid);
    }
  }
  return pids;
}

std::map<int32_t, HostMappings> ParseMappings(std::string_view text) {
  // Columns are cut by position, since a process's name can hold spaces, or the name of a type.
  constexpr size_t kPidWidth = 8, kTypeColumn = 26, kTypeWidth = 14;
  struct Totals {
    HostMappings mappings;
    std::set<uint64_t> windows;  // A window can have a row for its allocation and one for each mapping.
  };
  std::map<int32_t, Totals> totals;
  Totals* current = nullptr;
  for (const std::string_view line : Split(text, '\n')) {
    if (current && Trim(line).starts_with("...")) current->mappings.complete = false;
    const auto pid = ParsePid(line.substr(0, kPidWidth));
    if (!pid || line.size() <= kTypeColumn) continue;
    current = &totals[*pid];
    const std::string_view type = line.substr(kTypeColumn, kTypeWidth);
    const std::string_view details = line.substr(kTypeColumn + type.size());
    if (type.starts_with("PIN_PAGES")) current->mappings.pinned_bytes += SizeIn(details);
    if (type.starts_with("DMA_BUF")) current->mappings.dma_buffer_bytes += SizeIn(details);
    if (const size_t id = details.find("ID: "); type.starts_with("TLB") && id != std::string_view::npos) {
      current->windows.insert(LeadingNumber(details.substr(id + 4)));
    }
  }
  std::map<int32_t, HostMappings> result;
  for (auto& [pid, total] : totals) {
    total.mappings.tlb_windows = total.windows.size();
    result[pid] = total.mappings;
  }
  return result;
}

}  // namespace ttmem
