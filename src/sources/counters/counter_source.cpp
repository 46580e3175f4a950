#include "sources/counters/counter_source.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "sources/counters/counter_file.h"
#include "sources/identity/identity.h"

namespace ttmem {
namespace {

// None, with the cause in errno, if it cannot be read. Anyone can put anything under this name.
std::optional<std::string> ReadRegularFile(const std::string& path, struct stat& status) {
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return "";
  const Fd file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  return file ? ReadAll(file.get(), kCounterFileBytes + 1) : std::nullopt;
}

ChipSighting Describe(uint64_t id, const CounterFile& file, const DriverSource& driver) {
  // Version 1 names its files after the board, not the chip.
  if (file.version == 1) return {.index = file.logical_id, .remote = file.remote};
  return {.unique_id = id, .pci_address = driver.AddressOfLinked(id), .remote = file.remote};
}

Holding ToHolding(size_t chip, const CounterSlot& slot) {
  // The figure for circular buffers is left out: it is a union over all cached programs, not an extent.
  Holding holding{.chip = chip};
  for (const Kind kind : kKinds) {
    holding.footprint.memory[kind] = {.used_bytes = slot.used_bytes[kind], .quality = Quality::kApproximate};
  }
  return holding;
}

}  // namespace

void CounterSource::Observe(Observation& seen) {
  auto names = ListFolder(folder_).value_or(std::vector<std::string>{});
  std::sort(names.begin(), names.end());
  std::map<int32_t, Process> processes;
  writers_.BeginRound();
  uint64_t denied = 0, unknown = 0, shared = 0;
  for (const std::string& name : names) {
    const auto id = CounterFileId(name);
    if (!id) continue;
    struct stat status{};
    const auto bytes = ReadRegularFile(folder_ + "/" + name, status);
    denied += !bytes && errno == EACCES;
    CounterFile file;
    unknown += bytes && ParseCounterFile(*bytes, file) == CounterStatus::kUnknownLayout;

    // These files are never removed, so one tells of a chip only while a live process has a slot in it.
    bool used = false;
    for (const CounterSlot& slot : file.slots) {
      const std::vector<LiveProcess> writers = writers_.Of(status, file, slot);
      shared += writers.size() > 1;
      if (writers.size() != 1) continue;
      const LiveProcess& writer = writers[0];
      const auto [entry, added] = processes.try_emplace(writer.pid);
      if (added) {
        entry->second = {.identity = Identify(writer.pid),
                         .source = SourceType::kCounters,
                         .started_unix = writer.started_unix};
      }
      std::vector<Holding>& holdings = entry->second.chips;
      if (!holdings.empty() && holdings.back().chip == seen.chips.size()) continue;
      holdings.push_back(ToHolding(seen.chips.size(), slot));
      used = true;
    }
    if (used) seen.chips.push_back(Describe(*id, file, *driver_));
  }

  const bool any_holder =
      std::any_of(seen.processes.begin(), seen.processes.end(),
                  [](const Process& process) { return process.source == SourceType::kDriver; });
  if (denied > 0 && any_holder) {
    seen.notices.emplace_back(
        "tt-metal's counters of another user may not be read; run ttmem as root, or start `ttmem daemon`");
  }
  if (unknown > 0) {
    seen.counters[Counter::kCounterFilesNotUnderstood] = unknown;
    seen.notices.push_back(
        fmt::format("tt-metal has written {} of an unknown layout; start jobs with `ttmem run`",
                    Counted(unknown, "counter file")));
  }
  if (shared > 0) {
    seen.notices.emplace_back(
        "tt-metal's counters cannot tell apart processes that have the same pid in different containers; "
        "start them with `ttmem run`");
  }
  for (auto& [pid, process] : processes) seen.processes.push_back(std::move(process));
}

}  // namespace ttmem
