#include "tracker/runtime_text.h"

#include <algorithm>
#include <charconv>

namespace ttmem::tracker {
namespace {

constexpr size_t kNone = std::string_view::npos;

template <typename T>
std::optional<T> LeadingNumber(std::string_view text) {
  T value{};
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  return value;
}

std::optional<uint64_t> NumberAfter(std::string_view text, std::string_view words) {
  const size_t at = text.find(words);
  return at == kNone ? std::nullopt : LeadingNumber<uint64_t>(text.substr(at + words.size()));
}

std::string_view Trim(std::string_view text, std::string_view unwanted = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return text.substr(0, text.find_last_not_of(unwanted) + 1);
}

// The runtime's errors read "TT_FATAL @ file:line: condition\ninfo:\nmessage\nbacktrace:\n...".
std::string_view Message(std::string_view text) {
  constexpr std::string_view kInfo = "\ninfo:\n";
  if (const size_t at = text.find(kInfo); at != kNone) text.remove_prefix(at + kInfo.size());
  return Trim(text.substr(0, text.find("\nbacktrace:")));
}

}  // namespace

RuntimeError ParseRuntimeError(std::string_view text) {
  RuntimeError error{.message = Message(text)};
  const auto says = [&](std::string_view words) { return error.message.find(words) != kNone; };
  const auto after = [&](std::string_view words) { return NumberAfter(error.message, words).value_or(0); };
  if (says("Out of Memory")) {
    error.cause = ledger::FailureClass::kOutOfMemory;
    error.requested_bytes_per_bank = after(says("considering dependencies") ? " banks (" : "needs to store ");
    error.limit = after("at an address below ");
    error.kept_address = NumberAfter(error.message, ". Allocation at ");
  } else if (says("clash with L1 buffers")) {
    error.cause = ledger::FailureClass::kL1Clash;
    error.limit = after("L1 buffer allocated at ");
    error.program_end = after("region ends at ");
  } else if (says("beyond max L1 size")) {
    error.cause = ledger::FailureClass::kProgramTooLarge;
    error.program_end = after("grow to ");
    error.limit = after("max L1 size of ");
  } else if (says("is allocated for trace region")) {
    error.cause = ledger::FailureClass::kTraceRegion;
    error.requested_bytes_per_bank = after("trace buffers of size ");
    error.limit = after("but only ");
  }
  return error;
}

std::string_view OpInSymbol(std::string_view mangled) {
  // An identifier is its length and then its letters. Other digits occur too, so each is tried as a start.
  for (size_t at = 0; at < mangled.size(); ++at) {
    const std::optional<size_t> size = LeadingNumber<size_t>(mangled.substr(at));
    const size_t start = size ? mangled.find_first_not_of("0123456789", at) : kNone;
    if (start == kNone || *size > mangled.size() - start) continue;
    const std::string_view name = mangled.substr(start, *size);
    if (!name.ends_with("Operation") || name[0] < 'A' || name[0] > 'Z') continue;
    if (name != "Operation" && name != "DeviceOperation") return name;
  }
  return {};
}

std::string_view KernelName(std::string_view path) {
  constexpr std::string_view kFolder = "/kernels/";
  const size_t at = path.rfind(kFolder);
  if (at == kNone) return path.substr(path.rfind('/') + 1);
  path.remove_prefix(at + kFolder.size());
  return path.substr(0, path.find('/'));
}

std::map<uint32_t, ledger::Chip> ParseDescriptor(std::string_view yaml) {
  std::map<uint32_t, ledger::Chip> chips;
  std::string_view section, board;
  const auto chip = [&](uint32_t id) -> ledger::Chip& {
    chips[id].number = id;
    return chips[id];
  };
  while (!yaml.empty()) {
    const std::string_view line = yaml.substr(0, yaml.find('\n'));
    yaml.remove_prefix(std::min(line.size() + 1, yaml.size()));
    const std::string_view item = Trim(line, " -\r");
    const size_t colon = item.find(':');
    const std::string_view key = item.substr(0, colon);
    const std::string_view value = colon == kNone ? "" : Trim(item.substr(colon + 1), " \"");
    if (!line.empty() && line[0] != ' ' && line[0] != '-') section = key;
    if (key == "board_type") board = value;
    const std::optional<uint32_t> id = LeadingNumber<uint32_t>(key);
    if (!id) continue;
    if (section == "arch") chip(*id).arch = value;
    if (section == "boards") chip(*id).board = board;
    if (section == "chip_pci_bdfs") chip(*id).pci_address = value;
    if (section == "chips_with_mmio") chip(*id).device = LeadingNumber<uint32_t>(value).value_or(*id);
  }
  for (auto& [id, found] : chips) found.remote = !found.device;
  return chips;
}

}  // namespace ttmem::tracker
