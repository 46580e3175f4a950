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

bool SaysAny(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view words) { return text.find(words) != kNone; });
}

// The first number of bytes that directly follows one of the phrases, or 0.
uint64_t BytesAfter(std::string_view text, std::initializer_list<std::string_view> phrases) {
  for (const std::string_view words : phrases) {
    for (size_t at = text.find(words); at != kNone; at = text.find(words, at + 1)) {
      const std::string_view rest = text.substr(at + words.size());
      const std::string_view unit = rest.substr(std::min(rest.find_first_not_of("0123456789"), rest.size()));
      const std::optional<uint64_t> number = LeadingNumber<uint64_t>(rest);
      if (number && (unit.starts_with(" B") || unit.starts_with(" bytes") || unit.starts_with(" L1 bytes")))
        return *number;
    }
  }
  return 0;
}

// Each op has its own words, but all name L1 or what programs keep there, and a lack of room. The last list
// is of limits that no memory would lift.
bool LacksL1(std::string_view text) {
  return SaysAny(text, {" L1", "L1 ", "circular buffers", "dataflow buffers", "DRAM slicing"}) &&
         SaysAny(text,
                 {"exceed", "not fit", "annot fit", "fits L1", "fits the", "ot enough", "nsufficient",
                  "too small", "but only", ", only ", "owns only", "has only", "budget is", "more memory",
                  "out of memory", "but per-core L1", "available in L1", "even with maximum slicing"}) &&
         !SaysAny(text, {"exceeds uint", " index", "must exceed", "dynamically allocated", "buffer bank",
                         "be aligned"});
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
  } else if (says("Trace buffer at address") && says("overlaps")) {
    error.cause = ledger::FailureClass::kTraceOverlap;
    error.program_end = after("Trace buffer at address ");
    error.limit = std::max(after("high water mark: "), after("Deletion high water mark: "));
  } else if (says("too large for kernel config buffer")) {
    error.cause = ledger::FailureClass::kKernelConfig;
    error.requested_bytes_per_bank = after("Program size (");
    error.limit = after("kernel config buffer (");
  } else if (LacksL1(error.message)) {
    error.cause = ledger::FailureClass::kL1Refused;
    error.requested_bytes_per_bank = BytesAfter(error.message, {"need ", "needs ", "require ", "requires "});
    error.limit = BytesAfter(
        error.message, {"only ", "Available L1: ", "available L1 (", "budget ", "budget (", "capacity ("});
  }
  return error;
}

std::string_view OpInSymbol(std::string_view mangled) {
  // A few ops, such as Pool2D, are not named as one. They are known as the first argument of these templates.
  const size_t arguments =
      std::min(mangled.find("26MeshDeviceOperationAdapterI"), mangled.find("16device_operation6launchI"));
  // An identifier is its length and then its letters. Other digits occur too, so each is tried as a start.
  for (size_t at = 0; at < mangled.size(); ++at) {
    const std::optional<size_t> size = LeadingNumber<size_t>(mangled.substr(at));
    const size_t start = size ? mangled.find_first_not_of("0123456789", at) : kNone;
    if (start == kNone || *size > mangled.size() - start || mangled[start] < 'A' || mangled[start] > 'Z')
      continue;
    const std::string_view name = mangled.substr(start, *size), rest = mangled.substr(start + *size);
    if (name.empty() || name == "Operation" || name.starts_with("DeviceOperation")) continue;
    if (name.ends_with("Operation") || rest.starts_with("21create_output_tensors") ||
        (at > arguments && rest.starts_with('E')))
      return name;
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
