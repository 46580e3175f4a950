#include "tracker/guest/process.h"

#include <pthread.h>
#include <strings.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>

namespace ttmem::tracker {
namespace {

bool Switch(const char* name, bool otherwise) {
  const char* value = std::getenv(name);
  if (!value || !*value) return otherwise;
  const std::array off = {"0", "false", "no", "off"};
  return std::none_of(off.begin(), off.end(), [&](const char* word) { return strcasecmp(value, word) == 0; });
}

void AtExit(int status, void*) {
  if (ledger::Writer* writer = ledger::Writer::Existing()) writer->MarkExit(status);
}

bool SaidBefore(std::string_view text) {
  static std::array<std::atomic<size_t>, 16> said;
  const size_t hash = std::hash<std::string_view>()(text) | 1;
  for (std::atomic<size_t>& slot : said) {
    size_t held = 0;
    if (slot.compare_exchange_strong(held, hash)) return false;
    if (held == hash) break;
  }
  return true;
}

// If stderr is a pipe that nobody reads, our line must not be what kills the job.
void Print(std::string_view text) {
  const auto part = [](std::string_view view) { return iovec{const_cast<char*>(view.data()), view.size()}; };
  const std::array line = {part("ttmem: "), part(text), part("\n")};
  sigset_t pipe, before;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe, &before);
  if (writev(STDERR_FILENO, line.data(), line.size()) < 0 && errno == EPIPE) {
    const timespec no_wait{};
    sigtimedwait(&pipe, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

const Settings& GetSettings() noexcept {
  static const Settings settings{.enabled = Switch("TT_ALLOC_TRACKING_ENABLED", true),
                                 .sites = Switch("TTMEM_SITES", true),
                                 .native = Switch("TTMEM_NATIVE", false)};
  return settings;
}

ledger::Writer* Ledger() noexcept {
  static const bool enabled = GetSettings().enabled && (on_exit(AtExit, nullptr), true);
  return enabled ? ledger::Writer::Current() : nullptr;
}

void Warn(uint32_t missing, std::string_view text) noexcept {
  if (!GetSettings().enabled) return;
  const int saved = errno;
  if (ledger::Writer* writer = Ledger()) writer->AddNotice(missing, text);
  if (!SaidBefore(text)) Print(text);
  errno = saved;
}

}  // namespace ttmem::tracker
