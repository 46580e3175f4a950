#include "sources/counters/slot_writers.h"

#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "sources/identity/identity.h"

namespace ttmem {
namespace {

// For a slot that keeps changing though its writer cannot be found.
constexpr Nanos kSearchPause = 5 * kSecond;

// None if the process has ended, even if its parent has not yet collected it.
std::optional<LiveProcess> FindProcess(int32_t pid) {
  const std::string stat = ReadFile(fmt::format("/proc/{}/stat", pid)).value_or("");
  const size_t open = stat.find('('), close = stat.rfind(") ");
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  constexpr size_t kState = 0, kStartTicks = 19;
  const auto fields = Split(std::string_view(stat).substr(close + 2), ' ');
  if (fields.size() <= kStartTicks || fields[kState] == "Z" || fields[kState] == "X") return std::nullopt;
  const uint64_t ticks = ParseNumber<uint64_t>(fields[kStartTicks]).value_or(0);
  const Nanos since_boot = static_cast<Nanos>(ticks) * (kSecond / sysconf(_SC_CLK_TCK));
  return LiveProcess{.pid = pid,
                     .name = stat.substr(open + 1, close - open - 1),
                     .start_ticks = ticks,
                     .started_unix = UnixNow() - ReadClock(CLOCK_BOOTTIME) + since_boot};
}

bool HasEnded(const LiveProcess& process) {
  const std::optional<LiveProcess> now = FindProcess(process.pid);
  return !now || now->start_ticks != process.start_ticks;
}

std::multimap<int32_t, int32_t> InnerPids() {
  std::multimap<int32_t, int32_t> pids;
  for (const std::string& name : ListFolder("/proc").value_or(std::vector<std::string>{})) {
    const std::optional<int32_t> pid = ParseNumber<int32_t>(name);
    if (const std::optional<int32_t> inner = pid ? NamespacePid(*pid) : std::nullopt)
      pids.emplace(*inner, *pid);
  }
  return pids;
}

// None if we may not look. A container has another path for the file, so it goes by device and inode.
std::optional<bool> Maps(int32_t pid, const struct stat& file) {
  const std::optional<std::string> maps = ReadFile(fmt::format("/proc/{}/maps", pid));
  if (!maps) return std::nullopt;
  return maps->find(fmt::format(" {:02x}:{:02x} {} ", major(file.st_dev), minor(file.st_dev), file.st_ino)) !=
         std::string::npos;
}

bool Fits(const LiveProcess& process, const struct stat& file, const CounterSlot& slot) {
  return (slot.name.empty() || slot.name == process.name) &&
         (slot.updated_unix == 0 || process.started_unix <= slot.updated_unix) &&
         Identify(process.pid).uid == file.st_uid;
}

}  // namespace

void SlotWriters::BeginRound() {
  earlier_ = std::exchange(findings_, {});
  inner_pids_.reset();
}

std::vector<LiveProcess> SlotWriters::Of(const struct stat& status, const CounterFile& file,
                                         const CounterSlot& slot) {
  const Findings::key_type key = {status.st_dev, status.st_ino, slot.pid};
  findings_.insert(earlier_.extract(key));
  const auto [entry, is_new] = findings_.try_emplace(key);
  Finding& found = entry->second;
  const bool ended = std::any_of(found.writers.begin(), found.writers.end(), HasEnded);
  const bool written_by_unknown = found.writers.size() != 1 && found.updated_unix != slot.updated_unix;
  if (is_new || ended || found.attached != file.attached ||
      (written_by_unknown && Now() - found.time >= kSearchPause)) {
    found = {Search(status, slot), file.attached, slot.updated_unix, Now()};
  }
  return found.writers;
}

std::vector<LiveProcess> SlotWriters::Search(const struct stat& status, const CounterSlot& slot) {
  if (!inner_pids_) inner_pids_ = InnerPids();
  std::vector<int32_t> pids;
  const bool is_ours_too = !NamespacePid(slot.pid);
  if (is_ours_too) pids.push_back(slot.pid);
  for (auto [at, end] = inner_pids_->equal_range(slot.pid); at != end; ++at) pids.push_back(at->second);

  std::vector<LiveProcess> mappers, fitting;
  bool ours_fits = false;
  for (const int32_t pid : pids) {
    const std::optional<LiveProcess> process = FindProcess(pid);
    if (!process) continue;
    const bool is_ours = is_ours_too && pid == slot.pid;
    const std::optional<bool> maps = Maps(pid, status);
    if (maps.value_or(false)) {
      mappers.push_back(*process);
    } else if ((is_ours || !maps) && Fits(*process, status, slot)) {
      fitting.push_back(*process);
      ours_fits = ours_fits || is_ours;
    }
  }
  if (!mappers.empty()) return mappers;
  return ours_fits ? fitting : std::vector<LiveProcess>{};
}

}  // namespace ttmem
