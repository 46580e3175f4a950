#include "monitor/merge.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "model/process_kind.h"
#include "monitor/join_chips.h"

namespace ttmem {
namespace {

// What a worse source knows of the same process: the other chips that it has open, and its host memory.
void Supplement(Process& best, const Process& other) {
  if (Describe(other.source).source_class != SourceClass::kHolder) return;
  // A process that is read has only its open chips, and its earlier use of the others is unknown.
  const bool read = IsRead(best);
  const Quality if_none = read && !best.age_seconds ? Quality::kExact : Quality::kUntracked;
  const Quality quality = best.chips.empty() ? if_none : best.chips[0].footprint.memory[Kind::kDram].quality;
  Usage nothing{.used_bytes = 0, .quality = quality, .peak_is_lower_bound = read};
  if (!read) nothing.peak_bytes = 0;
  for (const Holding& held : other.chips) {
    auto known = std::find_if(best.chips.begin(), best.chips.end(),
                              [&](auto& each) { return each.chip == held.chip; });
    if (known != best.chips.end()) {
      if (held.mappings) known->mappings = held.mappings;
    } else if (Holding& added = best.chips.emplace_back(held); quality != Quality::kUntracked) {
      added.footprint.memory.fill(nothing);
    }
  }
}

std::vector<Process> OncePerPid(std::vector<Process> reported) {
  std::stable_sort(reported.begin(), reported.end(), [](auto& a, auto& b) { return a.source < b.source; });
  std::vector<Process> processes;
  std::map<int32_t, size_t> places;
  for (Process& process : reported) {
    const std::optional<int32_t> pid = process.identity.pid;
    const size_t place = pid ? places.try_emplace(*pid, processes.size()).first->second : processes.size();
    if (place == processes.size() || processes[place].source == process.source) {
      processes.push_back(std::move(process));
    } else {
      Supplement(processes[place], process);
    }
  }
  return processes;
}

void Raise(std::optional<Bytes>& value, const std::optional<Bytes>& other) { value = std::max(value, other); }

void Add(Usage& total, const Usage& part, bool counts) {
  total.quality = std::max(total.quality, part.quality);
  if (part.capacity_bytes > total.capacity_bytes) {
    total.capacity_bytes = part.capacity_bytes;
    total.banks = part.banks;
  }
  Raise(total.peak_bytes, part.peak_bytes);
  if (!part.used_bytes || !counts) return;
  // The smallest among those in use; an empty pool speaks only while no other does.
  auto& largest = total.largest_free_bytes_per_bank;
  if (total.used_bytes.value_or(0) == 0 && (*part.used_bytes > 0 || !largest)) {
    largest = part.largest_free_bytes_per_bank;
  } else if (*part.used_bytes > 0) {
    largest = std::min(largest, part.largest_free_bytes_per_bank);
  }
  total.used_bytes = total.used_bytes.value_or(0) + *part.used_bytes;
}

void Add(Footprint& total, const Footprint& part, bool counts) {
  for (const Kind kind : kKinds) Add(total.memory[kind], part.memory[kind], counts);
  Raise(total.program_buffers.peak_bytes_per_core, part.program_buffers.peak_bytes_per_core);
  total.program_buffers.LowerMargin(part.program_buffers.least_margin_bytes_per_core);
  if (!counts) return;
  Raise(total.program_buffers.bytes_per_core, part.program_buffers.bytes_per_core);
  if (!part.kernels) return;
  KernelBytes& kernels = total.kernels ? *total.kernels : total.kernels.emplace();
  kernels.application_bytes += part.kernels->application_bytes;
  kernels.dispatch_bytes += part.kernels->dispatch_bytes;
  kernels.fabric_bytes += part.kernels->fabric_bytes;
}

Chip MakeChip(const ChipSighting& seen) {
  Chip chip{.index = seen.index.value_or(0),
            .device = seen.device,
            .arch = seen.arch,
            .board = seen.board,
            .pci_address = seen.pci_address,
            .remote = seen.remote,
            .mock = seen.mock,
            .simulated = seen.simulated,
            .telemetry = seen.telemetry.value_or(Telemetry())};
  chip.id = ChipId(seen.unique_id, seen.pci_address, seen.device.value_or(chip.index));
  if (seen.board_id) chip.board_id = fmt::format("{:016x}", *seen.board_id);
  chip.key = seen.mock ? seen.key : chip.id;
  if (seen.gateway_unique_id) chip.gateway = ChipId(seen.gateway_unique_id, "", 0);
  return chip;
}

void Complete(Footprint& footprint, const ChipSighting& seen, bool held) {
  if (!held && seen.listed_by_driver) {
    footprint = {.program_buffers = {0, 0}, .kernels = KernelBytes()};
    footprint.memory.fill({.used_bytes = 0, .peak_bytes = 0});
  }
  for (const Kind kind : kKinds) {
    Usage& usage = footprint.memory[kind];
    if (!usage.capacity_bytes) usage.capacity_bytes = seen.capacity_bytes[kind];
    if (usage.peak_bytes && held && usage.quality == Quality::kExact && !usage.used_bytes)
      usage.used_bytes = 0;
    if (!usage.used_bytes) usage.quality = Quality::kUntracked;
  }
}

// What the source has followed, as far as the holders' own peaks and lives bear it out.
void SettlePeak(Usage& usage, const std::optional<Bounds>& followed, const std::vector<Stay>& stays,
                bool stays_known) {
  usage.peak_is_lower_bound = !stays_known;
  if (!usage.peak_bytes) return;
  const Bytes ceiling = stays_known ? HighestSum(stays) : UINT64_MAX;
  const Bounds sum = followed.value_or(Bounds{0, UINT64_MAX});
  usage.peak_bytes =
      std::max({*usage.peak_bytes, usage.used_bytes.value_or(0), std::min(sum.least, ceiling)});
  usage.peak_is_lower_bound = usage.peak_bytes < std::min(sum.most, ceiling);
}

// Usage is known for a chip with no holder only if the driver vouches that there is none.
std::optional<bool> IsIdle(const Chip& chip, bool held) {
  const Telemetry& read = chip.telemetry;
  // Old firmware has no telemetry, and a remote chip has none unless it is asked.
  const bool silent =
      !chip.remote && !read.current() && (read.age_seconds || read.state != TelemetryState::kUnavailable);
  if (held || chip.mock || silent) return false;
  const std::optional<Bytes>& used = chip.footprint.memory[Kind::kDram].used_bytes;
  if (!used || !chip.identified()) return std::nullopt;
  return *used == 0;
}

// A remote chip is opened only with its gateway, so they are free together or not at all.
void ShareFreedom(std::vector<Chip>& chips) {
  std::map<std::string_view, std::optional<bool>> boards;
  const auto board_of = [](const Chip& chip) -> const std::string& {
    return chip.gateway.empty() || chip.mock ? chip.key : chip.gateway;
  };
  for (const Chip& chip : chips) {
    std::optional<bool>& board = boards.try_emplace(board_of(chip), true).first->second;
    if (board != false && chip.free != true) board = chip.free;
  }
  for (Chip& chip : chips) chip.free = boards[board_of(chip)];
}

}  // namespace

Snapshot Merge(Observation seen, const std::vector<Lifespan>& lives) {
  const JoinedChips joined = JoinChips(seen.chips);
  for (Process& process : seen.processes) {
    for (Holding& holding : process.chips) holding.chip = joined.places[holding.chip];
  }
  utsname system{};
  uname(&system);
  Snapshot snapshot{.unix_time = UnixNow(),
                    .host = system.nodename,
                    .driver_version = std::move(seen.driver_version),
                    .processes = OncePerPid(std::move(seen.processes)),
                    .gpus = std::move(seen.gpus),
                    .notices = std::move(seen.notices),
                    .counters = std::move(seen.counters)};
  for (const ChipSighting& chip : joined.chips) snapshot.chips.push_back(MakeChip(chip));

  std::vector<std::vector<std::pair<const Footprint*, Lifespan>>> holders(snapshot.chips.size());
  for (size_t i = 0; i < snapshot.processes.size(); ++i) {
    for (const Holding& holding : snapshot.processes[i].chips)
      holders[holding.chip].emplace_back(&holding.footprint, i < lives.size() ? lives[i] : Lifespan());
  }
  for (size_t place = 0; place < holders.size(); ++place) {
    Footprint& total = snapshot.chips[place].footprint;
    const ChipSighting& chip = joined.chips[place];
    for (const auto& [part, life] : holders[place]) Add(total, *part, life.among_the_last);
    Complete(total, chip, !holders[place].empty());
    snapshot.chips[place].free = IsIdle(snapshot.chips[place], !holders[place].empty());
    for (const Kind kind : kKinds) {
      std::vector<Stay> stays;
      bool known = true;
      for (const auto& [part, life] : holders[place]) {
        const Usage& usage = part->memory[kind];
        stays.push_back({life.from, life.until, usage.peak_bytes.value_or(usage.used_bytes.value_or(0))});
        known = known && !usage.peak_is_lower_bound;
      }
      SettlePeak(total.memory[kind], chip.peaks ? std::optional((*chip.peaks)[kind]) : std::nullopt, stays,
                 known);
    }
  }
  ShareFreedom(snapshot.chips);
  std::stable_sort(snapshot.processes.begin(), snapshot.processes.end(),
                   [](auto& a, auto& b) { return a.identity.pid < b.identity.pid; });
  return snapshot;
}

}  // namespace ttmem
