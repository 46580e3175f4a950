// Whoever prunes a ledger notes its name in the folder, so that a daemon that was down can count the jobs
// that it has lost. Each user has one note: a 64-bit count of the ledgers whose names did not fit, and then a
// line for each name. It is changed and taken only under an exclusive flock.
#pragma once

#include <sys/file.h>
#include <sys/stat.h>

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

namespace ttmem::ledger::removal_note {

inline constexpr std::string_view kPrefix = "ttmem-removed-";  // Readers of ledgers take no notice of it.
inline constexpr uint64_t kMaxBytes = 64 << 10;

inline std::string Name(uid_t user) { return std::string(kPrefix) + std::to_string(user); }

// It gives up after some milliseconds, since the holder may have been stopped.
inline bool Lock(int fd) {
  for (int attempt = 0; attempt < 20; ++attempt) {
    if (flock(fd, LOCK_EX | LOCK_NB) == 0) return true;
    const timespec pause{0, 200'000};
    nanosleep(&pause, nullptr);
  }
  return false;
}

}  // namespace ttmem::ledger::removal_note
