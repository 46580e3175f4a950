// What the hooks and the client API share: the process's ledger, its settings and its warnings.
#pragma once

#include <cerrno>
#include <string_view>

#include "ledger/writer.h"

namespace ttmem::tracker {

// Read from the environment at the first use.
struct Settings {
  bool enabled;        // TT_ALLOC_TRACKING_ENABLED
  bool sites;          // TTMEM_SITES
  bool native;         // TTMEM_NATIVE
  bool uses;           // TTMEM_USES
  bool past_capacity;  // TTMEM_PAST_CAPACITY
};
const Settings& GetSettings() noexcept;

// This process's ledger, made at the first call. Null if tracking is off or the ledger cannot be made. A
// forked child gets another, in which the parent's ids mean nothing.
ledger::Writer* Ledger() noexcept;

// For a process that would be tracked now, were tracking not switched off: tells the runs that it is part of.
[[gnu::cold, gnu::noinline]] void NoteSwitchedOff() noexcept;

// Says on stderr and in the ledger what is not tracked. `missing` is a set of ledger::Missing.
[[gnu::cold, gnu::noinline]] void Warn(uint32_t missing, std::string_view text) noexcept;

// Runs the tracker's own work so that the job sees nothing of it: neither an exception nor a changed errno.
template <typename Work>
void Quietly(Work&& work) noexcept {
  const int saved = errno;
  try {
    work();
  } catch (...) {
    Warn(0, "the tracker ran out of host memory, or the runtime refused it a fact; some details are missing");
  }
  errno = saved;
}

}  // namespace ttmem::tracker
