#include "tracker/guest/process.h"

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/switch.h"
#include "family/roll.h"
#include "ledger/write/guest.h"

namespace ttmem::tracker {
namespace {

[[gnu::cold, gnu::noinline]] bool Switch(const char* name, bool otherwise) {
  const char* value = std::getenv(name);
  return value && *value ? !MeansOff(value) : otherwise;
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

}  // namespace

const Settings& GetSettings() noexcept {
  static const Settings settings{.enabled = Switch("TT_ALLOC_TRACKING_ENABLED", true),
                                 .sites = Switch("TTMEM_SITES", true),
                                 .native = Switch("TTMEM_NATIVE", false),
                                 .uses = Switch("TTMEM_USES", false),
                                 .past_capacity = Switch("TTMEM_PAST_CAPACITY", false)};
  return settings;
}

ledger::Writer* Ledger() noexcept {
  static const bool enabled = [] {
    if (GetSettings().enabled) on_exit(AtExit, nullptr);
    return GetSettings().enabled;
  }();
  return enabled ? ledger::Writer::Current() : nullptr;
}

void NoteSwitchedOff() noexcept {
  static std::atomic<bool> noted;
  if (noted.exchange(true)) return;
  const ledger::Discreet discreet;
  Quietly([] {
    family::Membership rolls;
    rolls.Enter();
    rolls.NoteSwitchedOff();
  });
}

void Warn(uint32_t missing, std::string_view text) noexcept {
  if (!GetSettings().enabled) return;
  if (ledger::Writer* writer = Ledger()) writer->AddNotice(missing, text);
  if (!SaidBefore(text)) ledger::Warn({text});
}

}  // namespace ttmem::tracker
