#include "views/status_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "model/process_kind.h"
#include "views/table.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kCommandWidth = 48;

std::string PowerText(std::optional<double> watts) { return Quantity(watts, " W"); }
std::string UsedOfCapacity(const Usage& usage) {
  return UsedText(usage) + " / " + FormatBytes(usage.capacity_bytes);
}

std::string ChipTable(const Snapshot& snapshot, size_t width) {
  Table table({">Chip", "Id", "Board", ">Temp", ">Power", ">DRAM used / capacity", "?>Peak",
               "?>Largest free/bank", "?>L1 used / capacity"});
  for (const size_t place : DisplayOrder(snapshot)) {
    const Chip& chip = snapshot.chips[place];
    const Usage& dram = chip.footprint.memory[Kind::kDram];
    table.Add({std::to_string(chip.index), (chip.remote ? " " : "") + chip.name(), BoardName(chip),
               TemperatureText(chip.telemetry),
               PowerText(chip.telemetry.power_watts) +
                   (chip.telemetry.power_watts && !chip.telemetry.current() ? "*" : ""),
               UsedOfCapacity(dram), PeakText(dram), FormatBytes(dram.largest_free_bytes_per_bank),
               UsedOfCapacity(chip.footprint.memory[Kind::kL1])});
  }
  return table.empty() ? "No Tenstorrent chips are visible.\n" : table.Render(0, width);
}

std::string CommandText(const Identity& who) {
  if (!who.pid && who.command.empty()) return "(in another pid namespace)";
  std::string place;
  if (!who.container.empty()) place = "[" + who.container.substr(0, 12) + "] ";
  if (!who.pod.empty()) place = fmt::format("[{}/{}] ", who.pod_namespace, who.pod);
  if (!who.slurm_job.empty()) place = fmt::format("[job {}] ", who.slurm_job);
  return Shorten(place + OrUnknown(CommandWithoutFolder(who.command)), kCommandWidth);
}

// A process has one row for each set of chips on which its figures are the same.
std::string ProcessTable(const Snapshot& snapshot, size_t width) {
  Table table(
      {">PID", "User", "Chips", ">DRAM", "?>Peak", ">L1", "?>L1_SMALL", "?>TRACE", "?Quality", "~Command"});
  for (const Process& process : snapshot.processes) {
    std::map<std::vector<std::string>, std::vector<int32_t>> alike;
    for (const Holding& holding : process.chips) {
      const auto& memory = holding.footprint.memory;
      const Usage& dram = memory[Kind::kDram];
      alike[{UsedText(dram), PeakText(dram), UsedText(memory[Kind::kL1]), UsedText(memory[Kind::kL1Small]),
             UsedText(memory[Kind::kTrace]), std::string(Name(dram.quality))}]
          .push_back(snapshot.chips[holding.chip].index);
    }
    if (alike.empty()) alike[{"N/A", "N/A", "N/A", "N/A", "N/A", "untracked"}];
    std::map<std::vector<int32_t>, std::vector<std::string>> rows;
    for (auto& [cells, chips] : alike) {
      std::sort(chips.begin(), chips.end());
      rows[chips] = cells;
    }
    for (auto& [chips, cells] : rows) {
      const Identity& who = process.identity;
      cells.insert(cells.begin(), {PidText(who), OrUnknown(who.user), OrUnknown(NumberRanges(chips))});
      cells.push_back(CommandText(who));
      table.Add(cells);
    }
  }
  return table.empty() ? "No process holds a chip.\n" : table.Render(0, width);
}

std::string GpuTables(const std::vector<Gpu>& gpus, size_t width) {
  Table devices({">GPU", "Name", ">Temp", ">Power", ">Memory used / capacity"});
  Table processes({">PID", "User", "GPU", ">Memory", "~Command"});
  for (const Gpu& gpu : gpus) {
    devices.Add({std::to_string(gpu.index), OrUnknown(gpu.name), Quantity(gpu.temperature_celsius, "°C"),
                 PowerText(gpu.power_watts),
                 FormatBytes(gpu.used_bytes) + " / " + FormatBytes(gpu.capacity_bytes)});
    for (const auto& [who, used_bytes] : gpu.processes) {
      processes.Add({PidText(who), OrUnknown(who.user), std::to_string(gpu.index), FormatBytes(used_bytes),
                     CommandText(who)});
    }
  }
  return (devices.empty() ? "" : "\n" + devices.Render(0, width)) +
         (processes.empty() ? "" : "\n" + processes.Render(0, width));
}

// The chips of a mesh fill up together, and share a line.
std::string Forecasts(const Snapshot& snapshot) {
  std::map<std::string, std::vector<int32_t>> alike;
  for (const Chip& chip : snapshot.chips) alike[ForecastText(chip)].push_back(chip.index);
  alike.erase("");
  std::string text;
  for (const auto& [forecast, chips] : alike) {
    text += fmt::format("{} {}: {} at this rate; 'ttmem leaks' shows what grows.\n",
                        chips.size() == 1 ? "Chip" : "Chips", NumberRanges(chips), forecast);
  }
  return text;
}

std::string ReadFromOutside(const Snapshot& snapshot) {
  std::vector<int32_t> pids;
  std::string ages;
  for (const Process& process : snapshot.processes) {
    if (!IsRead(process)) continue;
    pids.push_back(process.identity.pid.value_or(0));
    if (process.age_seconds)
      ages += fmt::format("The figures of pid {} are {:.1f} s old.\n", pids.back(), *process.age_seconds);
  }
  if (pids.empty()) return "";
  const bool one = pids.size() == 1;
  return ages +
         fmt::format("No tracker was found in {} {}; 'ttmem attach {}' adds lines, peaks and failures.\n",
                     one ? "pid" : "pids", NumberRanges(pids), one ? std::to_string(pids[0]) : "PID");
}

std::string Legend(const Snapshot& snapshot) {
  std::set<Quality> qualities;
  for (const Chip& chip : snapshot.chips) {
    for (const Usage& usage : chip.footprint.memory) {
      if (usage.used_bytes) qualities.insert(std::min(usage.quality, Quality::kLossy));
    }
    const Usage& dram = chip.footprint.memory[Kind::kDram];
    if (dram.peak_bytes) qualities.insert(std::min(dram.peak_quality(), Quality::kLossy));
  }
  return std::string(qualities.contains(Quality::kApproximate) ? "~ is approximate.\n" : "") +
         (qualities.contains(Quality::kLossy)
              ? "+ is incomplete: events were lost or came before an attach, or a holder is untracked.\n"
              : "");
}

}  // namespace

std::string MarkedBytes(std::optional<Bytes> bytes, Quality quality) {
  std::string text = FormatBytes(bytes);
  if (!bytes || quality == Quality::kExact) return text;
  return quality == Quality::kApproximate ? "~" + text : text + "+";
}

std::string TemperatureText(const Telemetry& telemetry) {
  using enum TelemetryState;
  const TelemetryState state = telemetry.state;
  std::vector<std::string> parts;
  if (telemetry.temperature_celsius) {
    parts.push_back(fmt::format("{:.0f}°C", *telemetry.temperature_celsius));
    if (!telemetry.current()) parts[0] += fmt::format("* ({:.0f}s old)", telemetry.age_seconds.value_or(0));
  }
  if (state == kEthBusy) parts.emplace_back("ETH busy");
  if (state == kOffline || state == kSuspect) parts.emplace_back(Name(state));
  return OrUnknown(Join(parts, " "));
}

std::string ForecastText(const Chip& chip) {
  constexpr double kYear = 365 * 86400.0;
  std::string text;
  double soonest = kYear;
  for (const Kind kind : kKinds) {
    const double seconds = chip.exhausted_in_seconds[kind].value_or(kYear);
    if (seconds >= soonest) continue;
    soonest = seconds;
    text = fmt::format("{} runs out in about {}", Title(kind),
                       FormatDuration(static_cast<Nanos>(std::max(seconds, 1.0)) * kSecond));
  }
  return text;
}

std::vector<size_t> DisplayOrder(const Snapshot& snapshot) {
  const std::vector<Chip>& chips = snapshot.chips;
  std::vector<size_t> order(chips.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<size_t> anchors = order;
  for (size_t place = 0; place < chips.size(); ++place) {
    const size_t gateway = std::ranges::find(chips, chips[place].gateway_key(), &Chip::key) - chips.begin();
    if (!chips[place].gateway.empty() && gateway < place) anchors[place] = gateway;
  }
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return anchors[a] < anchors[b]; });
  return order;
}

std::string StatusText(const Snapshot& snapshot, size_t width) {
  std::string text =
      Printable(fmt::format("ttmem on {}   driver {}   {}", snapshot.host, OrUnknown(snapshot.driver_version),
                            FormatTime(snapshot.unix_time)));
  text += "\n\n" + ChipTable(snapshot, width) + "\n" + ProcessTable(snapshot, width) +
          GpuTables(snapshot.gpus, width);
  std::string notes = Forecasts(snapshot) + ReadFromOutside(snapshot) + Legend(snapshot);
  for (const std::string& notice : snapshot.notices) notes += Printable(notice) + "\n";
  return notes.empty() ? text : text + "\n" + notes;
}

}  // namespace ttmem
