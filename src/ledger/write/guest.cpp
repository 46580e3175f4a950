#include "ledger/write/guest.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

namespace ttmem::ledger {
namespace {

constinit std::array<char, PATH_MAX> first_folder{};
constinit Nanos loaded_unix = 0;

[[gnu::constructor]] void NoteLoading() {
  const Discreet discreet;
  loaded_unix = UnixNow();
  if (getcwd(first_folder.data(), first_folder.size()) == nullptr) first_folder[0] = '\0';
}

}  // namespace

std::string_view FirstFolder() { return first_folder.data(); }
Nanos LoadedUnix() { return loaded_unix; }

void Warn(std::initializer_list<std::string_view> parts) noexcept {
  const Discreet discreet;
  std::array<char, 1024> line;
  size_t size = std::string_view("ttmem: ").copy(line.data(), line.size());
  for (const std::string_view part : parts) size += part.copy(line.data() + size, line.size() - 1 - size);
  line[size++] = '\n';

  // A write to a closed pipe, or to a log that is at the limit on file size, raises one of these.
  sigset_t fatal;
  sigset_t before;
  sigemptyset(&fatal);
  sigaddset(&fatal, SIGPIPE);
  sigaddset(&fatal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &fatal, &before);
  if (write(STDERR_FILENO, line.data(), size) < 0 && (errno == EPIPE || errno == EFBIG)) {
    const timespec no_wait{};
    sigtimedwait(&fatal, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace ttmem::ledger
