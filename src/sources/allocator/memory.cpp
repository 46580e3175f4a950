#include "sources/allocator/memory.h"

#include <sys/uio.h>

#include <cerrno>

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"

namespace ttmem::allocator {
namespace {

constexpr size_t kLongestListing = size_t{32} << 20;

std::string_view TakeField(std::string_view& line, char end = ' ') {
  const std::string_view field = line.substr(0, line.find(end));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

// A wheel may add a hash to the first name. The second is the JAX plug-in, which links tt-metal statically.
bool NamesTheRuntime(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return path.starts_with('/') && (name.starts_with("libtt_metal.so") || name.starts_with("libtt_metal-") ||
                                   name.starts_with("libtt.so"));
}

}  // namespace

std::vector<Mapping> ReadableMappings(std::string_view maps) {
  std::vector<Mapping> mappings;
  while (!maps.empty()) {
    std::string_view line = TakeField(maps, '\n');
    const auto begin = ParseNumber<Address>(TakeField(line, '-'), 16);
    const auto end = ParseNumber<Address>(TakeField(line), 16);
    const std::string_view rights = TakeField(line);
    const auto offset = ParseNumber<uint64_t>(TakeField(line), 16);
    TakeField(line);
    const bool has_file = TakeField(line) != "0";
    const std::string_view path = Trim(line);
    if (!begin || !offset || end <= begin || !rights.starts_with('r') || !rights.ends_with('p')) continue;
    if (!mappings.empty() && *begin < mappings.back().extent.end()) continue;  // It changed meanwhile.
    const bool writable = rights.starts_with("rw");
    const bool anonymous = !has_file && (path.empty() || path == "[heap]" || path.starts_with("[anon:"));
    if (anonymous ? writable : NamesTheRuntime(path))
      mappings.push_back({{*begin, *end - *begin}, *offset, writable, std::string(anonymous ? "" : path)});
  }
  return mappings;
}

std::vector<Mapping> ProcessMemory::Mappings() {
  const auto maps = ReadFile("/proc/" + std::to_string(pid_) + "/maps", kLongestListing);
  if (!maps) throw Unreadable(errno == EACCES || errno == EPERM ? Problem::kDenied : Problem::kGone);
  return ReadableMappings(*maps);
}

size_t ProcessMemory::Copy(std::span<const Extent> from, std::byte* to) {
  std::vector<iovec> theirs;
  theirs.reserve(from.size());
  iovec ours{to, 0};
  for (const Extent& extent : from) {
    theirs.push_back({reinterpret_cast<void*>(extent.begin), extent.size});
    ours.iov_len += extent.size;
  }
  const ssize_t copied = process_vm_readv(pid_, &ours, 1, theirs.data(), theirs.size(), 0);
  if (copied >= 0) return copied;
  if (errno == ESRCH) throw Unreadable(Problem::kGone);
  if (errno == EPERM || errno == ENOSYS) throw Unreadable(Problem::kNotTraceable);
  return 0;
}

}  // namespace ttmem::allocator
