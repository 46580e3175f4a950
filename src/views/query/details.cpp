#include "views/query/details.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "views/status_text.h"
#include "views/table.h"
#include "views/words.h"

namespace ttmem {
namespace {

std::string Rate(std::optional<double> bytes_per_second) {
  return bytes_per_second ? FormatBytes(static_cast<Bytes>(*bytes_per_second)) + "/s" : "N/A";
}

std::string Fact(std::string_view label, const std::string& value) {
  return fmt::format("  {:<21}{}\n", label, Printable(value));
}

std::string Heading(const Chip& chip) {
  std::string place = chip.pci_address;
  if (chip.device) place = fmt::format("device {}{}{}", *chip.device, place.empty() ? "" : " at ", place);
  if (chip.remote) place = chip.gateway.empty() ? "remote" : "remote, through " + chip.gateway;
  if (chip.mock) place = Unreal(chip);
  return Printable(fmt::format("Chip {}: {} {} (ID: {}{}{})", chip.index, OrUnknown(chip.board),
                               OrUnknown(chip.arch), chip.name(), place.empty() ? "" : ", ", place)) +
         "\n";
}

std::string Heading(const Gpu& gpu) {
  return Printable(fmt::format("GPU {}: {} (ID: {})", gpu.index, OrUnknown(gpu.name), gpu.id)) + "\n";
}

std::string TelemetryFacts(const Chip& chip) {
  const Telemetry& read = chip.telemetry;
  const std::string state =
      read.state == TelemetryState::kEthBusy ? "ETH busy" : std::string(Name(read.state));
  if (!read.age_seconds && !read.pcie_generation) {
    const bool could_ask = chip.remote && !chip.mock && read.state == TelemetryState::kUnavailable;
    return Fact("Telemetry", could_ask ? "unavailable; --remote reads it" : state);
  }
  std::string text =
      Fact("Telemetry", read.age_seconds ? fmt::format("{}, {:.1f} s old", state, *read.age_seconds) : state);
  text += Fact("Temperature", fmt::format("{} (throttles at {})", Quantity(read.temperature_celsius, "°C", 1),
                                          Quantity(read.temperature_limit_celsius, "°C")));
  text += Fact("Core power",
               fmt::format("{} (limit {}), {}, {}", Quantity(read.power_watts, " W"),
                           Quantity(read.power_limit_watts, " W"), Quantity(read.voltage_volts, " V", 3),
                           Quantity(read.current_amperes, " A")));
  text += Fact("Clocks", fmt::format("AI {}, AXI {}, ARC {}", Quantity(read.aiclk_mhz, " MHz"),
                                     Quantity(read.axiclk_mhz, " MHz"), Quantity(read.arcclk_mhz, " MHz")));
  text += Fact("Fan", Quantity(read.fan_rpm, " RPM"));
  text +=
      Fact("Firmware", fmt::format("{}, heartbeat {}", OrUnknown(read.firmware), Quantity(read.heartbeat)));
  if (chip.remote) return text;
  text += Fact("PCIe link", fmt::format("generation {}, {} lanes", Quantity(read.pcie_generation),
                                        Quantity(read.pcie_lanes)));
  return text + Fact("PCIe traffic",
                     fmt::format("{} to the chip, {} from it", Rate(read.pcie_to_chip_bytes_per_second),
                                 Rate(read.pcie_from_chip_bytes_per_second)));
}

std::string MemoryTable(const Footprint& footprint) {
  Table table({"Memory", ">Used", ">Peak", ">Capacity", ">Banks", ">Largest free/bank", "Quality"});
  for (const Kind kind : kKinds) {
    const Usage& usage = footprint.memory[kind];
    table.Add({std::string(Title(kind)), UsedText(usage), PeakText(usage), FormatBytes(usage.capacity_bytes),
               Quantity(usage.banks), FormatBytes(usage.largest_free_bytes_per_bank),
               std::string(Name(usage.quality))});
  }
  return table.Render(2);
}

// The three are measured differently, so they are never added up.
std::string L1Facts(const Footprint& footprint) {
  const Usage& l1 = footprint.memory[Kind::kL1];
  std::string buffers = UsedText(l1), programs = "N/A", kernels = "N/A";
  if (l1.used_bytes && l1.banks > 0u)
    buffers += fmt::format(", {} per core", FormatBytes(*l1.used_bytes / *l1.banks));
  if (const ProgramBuffers& extent = footprint.program_buffers; extent.bytes_per_core) {
    programs = fmt::format("{} per core, peak {}", FormatBytes(extent.bytes_per_core),
                           FormatBytes(extent.peak_bytes_per_core));
  }
  const std::optional<int64_t> margin = footprint.program_buffers.least_margin_bytes_per_core;
  const std::string bound = l1.peak_quality() == Quality::kExact ? "" : "at most ";
  if (const auto& known = footprint.kernels) {
    kernels = fmt::format("application {}, dispatch {}, fabric {}", FormatBytes(known->application_bytes),
                          FormatBytes(known->dispatch_bytes), FormatBytes(known->fabric_bytes));
  }
  return Fact("L1 buffers", buffers) + Fact("L1 program buffers", programs) +
         Fact("Least L1 margin", margin ? bound + MarginText(margin) + " per core" : "N/A") +
         Fact("Kernels", kernels);
}

std::string HolderTable(const Snapshot& snapshot, size_t chip) {
  Table table(
      {">PID", "User", ">DRAM", ">L1", ">Pinned", ">DMA buffers", ">TLB windows", "Source", "Command"});
  for (const Process& process : snapshot.processes) {
    for (const auto& [place, footprint, mappings] : process.chips) {
      if (place != chip) continue;
      const char* const more = mappings && !mappings->complete ? "+" : "";
      const Identity& who = process.identity;
      table.Add({PidText(who), OrUnknown(who.user), UsedText(footprint.memory[Kind::kDram]),
                 UsedText(footprint.memory[Kind::kL1]),
                 mappings ? FormatBytes(mappings->pinned_bytes) + more : "N/A",
                 mappings ? FormatBytes(mappings->dma_buffer_bytes) + more : "N/A",
                 mappings ? std::to_string(mappings->tlb_windows) + more : "N/A",
                 std::string(Name(process.source)),
                 who.pid ? OrUnknown(who.command) : "(in another pid namespace)"});
    }
  }
  return table.empty() ? "" : "\n" + table.Render(2);
}

std::string GpuDetails(const Gpu& gpu) {
  Table table({">PID", "User", ">Memory", "Command"});
  for (const auto& [who, used] : gpu.processes)
    table.Add({PidText(who), OrUnknown(who.user), FormatBytes(used), OrUnknown(who.command)});
  return Heading(gpu) + Fact("Temperature", Quantity(gpu.temperature_celsius, "°C")) +
         Fact("Power", Quantity(gpu.power_watts, " W")) +
         Fact("Memory", FormatBytes(gpu.used_bytes) + " / " + FormatBytes(gpu.capacity_bytes)) +
         (table.empty() ? "" : "\n" + table.Render(2));
}

}  // namespace

std::string ListText(const Snapshot& snapshot) {
  std::string text;
  for (const size_t place : DisplayOrder(snapshot)) text += Heading(snapshot.chips[place]);
  for (const Gpu& gpu : snapshot.gpus) text += Heading(gpu);
  return text;
}

std::string DetailsText(const Snapshot& snapshot) {
  std::vector<std::string> parts;
  for (const size_t place : DisplayOrder(snapshot)) {
    const Chip& chip = snapshot.chips[place];
    parts.push_back(Heading(chip) + TelemetryFacts(chip) + "\n" + MemoryTable(chip.footprint) + "\n" +
                    L1Facts(chip.footprint) + HolderTable(snapshot, place));
  }
  for (const Gpu& gpu : snapshot.gpus) parts.push_back(GpuDetails(gpu));
  for (const std::string& notice : snapshot.notices) parts.push_back(Printable(notice) + "\n");
  return Join(parts, "\n");
}

}  // namespace ttmem
