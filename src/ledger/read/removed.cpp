#include "ledger/removed.h"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "ledger/records.h"
#include "ledger/removal_note.h"

namespace ttmem::ledger {
namespace {

constexpr uint64_t kMostUnnamed = uint64_t{1} << 32;  // So that no sum of them overflows.
constexpr size_t kLongestId = 32;

bool IsLedgerName(std::string_view name) {
  if (!name.starts_with(kFilePrefix)) return false;
  const std::string_view id = name.substr(kFilePrefix.size());
  return !id.empty() && id.size() <= kLongestId &&
         std::all_of(id.begin(), id.end(), [](unsigned char c) { return std::isxdigit(c) != 0; });
}

std::optional<Removed> Take(const std::string& folder, const std::string& name) {
  const std::string path = folder + "/" + name;
  // The file is checked through a descriptor that opens nothing, since opening a device can have effects.
  const Fd handle(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (fstat(handle.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  if (name != removal_note::Name(status.st_uid)) return std::nullopt;
  const Fd fd(
      open(("/proc/self/fd/" + std::to_string(handle.get())).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!fd || flock(fd.get(), LOCK_EX | LOCK_NB) != 0) return std::nullopt;
  if (fstat(fd.get(), &status) != 0 || status.st_nlink != 1) return std::nullopt;  // Another has taken it.
  const std::optional<std::string> content = ReadAll(fd.get(), removal_note::kMaxBytes);
  if (!content || unlink(path.c_str()) != 0 || content->size() < sizeof(uint64_t)) return std::nullopt;

  Removed removed{.uid = status.st_uid};
  std::memcpy(&removed.unnamed, content->data(), sizeof removed.unnamed);
  removed.unnamed = std::min(removed.unnamed, kMostUnnamed);
  for (const std::string_view line : Split(std::string_view(*content).substr(sizeof(uint64_t)), '\n')) {
    if (IsLedgerName(line)) removed.names.emplace_back(line);
  }
  return removed;
}

}  // namespace

std::vector<Removed> TakeRemoved(const std::string& folder) {
  std::vector<Removed> taken;
  for (const std::string& name : ListFolder(folder).value_or(std::vector<std::string>())) {
    if (!name.starts_with(removal_note::kPrefix)) continue;
    if (std::optional<Removed> removed = Take(folder, name)) taken.push_back(std::move(*removed));
  }
  return taken;
}

}  // namespace ttmem::ledger
