#include "family/proc.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/fd.h"

namespace ttmem::family {

std::optional<std::string> ReadProcFile(const std::string& path, size_t limit) {
  const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return std::nullopt;
  std::string text;
  std::array<char, 4096> piece;
  while (text.size() < limit) {
    const ssize_t size = read(fd.get(), piece.data(), std::min(piece.size(), limit - text.size()));
    if (size <= 0) break;
    text.append(piece.data(), size);
  }
  return text;
}

std::optional<ProcessStat> ReadStat(const std::string& process) {
  // As proc(5) numbers them.
  enum Field : uint8_t { kParent = 4, kFlags = 9, kThreads = 20, kStart = 22, kMapped = 23, kStack = 28 };
  constexpr uint64_t kForkedWithNoExec = 0x40;

  const std::string text = ReadProcFile("/proc/" + process + "/stat", 4096).value_or("");
  const size_t opening = text.find('('), closing = text.rfind(')');  // The name may hold either.
  if (closing == std::string::npos || opening > closing || closing + 3 >= text.size()) return std::nullopt;
  const char state = text[closing + 2];
  std::array<uint64_t, kStack + 1> fields{};
  const char* next = &text[closing + 3];
  for (size_t field = kParent; field < fields.size(); ++field) {
    char* end = nullptr;
    fields[field] = std::strtoull(next, &end, 10);
    next = end;
  }
  std::string name = text.substr(opening + 1, closing - opening - 1);
  std::replace_if(name.begin(), name.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return ProcessStat{.pid = static_cast<pid_t>(std::strtol(text.c_str(), nullptr, 10)),
                     .name = std::move(name),
                     .parent = static_cast<pid_t>(fields[kParent]),
                     .ended = (state == 'Z' || state == 'X') && fields[kThreads] <= 1,
                     .busy = state == 'R' || state == 'D',
                     .forked = (fields[kFlags] & kForkedWithNoExec) != 0,
                     .start_ticks = fields[kStart],
                     .mapped_bytes = fields[kMapped],
                     .stack = fields[kStack]};
}

}  // namespace ttmem::family
