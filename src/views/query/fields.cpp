#include "views/query/fields.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"

namespace ttmem {
namespace {

using Row = const QueryRow&;
using Fields = std::vector<QueryField>;

std::string Text(std::string_view text) { return text.empty() ? "" : CsvField(text); }
std::string YesNo(bool value) { return value ? "yes" : "no"; }
std::string Whole(std::optional<int64_t> value) { return value ? std::to_string(*value) : ""; }
std::string Decimal(std::optional<double> value, int digits) {
  return value ? fmt::format("{:.{}f}", *value, digits) : "";
}

// Rounded up, so that what is in use never reads as 0.
std::string MibUp(std::optional<Bytes> bytes) {
  return bytes ? std::to_string((*bytes >> 20) + (*bytes % (1 << 20) != 0)) : "";
}
std::string MibDown(std::optional<Bytes> bytes) { return bytes ? std::to_string(*bytes >> 20) : ""; }

// What is free is a fact of the chip, also in a process's row; it is unknown while any holder is untracked.
std::optional<Bytes> Free(const Usage& usage) {
  if (!usage.capacity_bytes || !usage.used_bytes || usage.quality == Quality::kUntracked) return std::nullopt;
  return *usage.capacity_bytes - std::min(*usage.capacity_bytes, *usage.used_bytes);
}

void AddProcess(Fields& fields) {
  const auto add = [&](std::vector<std::string> names, std::string_view unit, std::string (*value)(Row)) {
    fields.push_back({std::move(names), unit, value, true});
  };
  add({"pid"}, "", [](Row row) { return Whole(row.process->identity.pid); });
  add({"user"}, "", [](Row row) { return Text(row.process->identity.user); });
  add({"command", "process_name", "name"}, "", [](Row row) { return Text(row.process->identity.command); });
  add({"container"}, "", [](Row row) { return Text(row.process->identity.container); });
  add({"pod"}, "", [](Row row) { return Text(row.process->identity.pod); });
  add({"slurm_job"}, "", [](Row row) { return Text(row.process->identity.slurm_job); });
  add({"source"}, "", [](Row row) { return Text(Name(row.process->source)); });
  add({"chip"}, "", [](Row row) { return Text(row.chip.name()); });
  add({"host.pinned"}, "MiB",
      [](Row row) { return row.holding->mappings ? MibUp(row.holding->mappings->pinned_bytes) : ""; });
  add({"host.dma_buffers"}, "MiB",
      [](Row row) { return row.holding->mappings ? MibUp(row.holding->mappings->dma_buffer_bytes) : ""; });
  add({"host.tlb_windows"}, "",
      [](Row row) { return row.holding->mappings ? Whole(row.holding->mappings->tlb_windows) : ""; });
}

void AddChip(Fields& fields) {
  const auto add = [&](std::vector<std::string> names, std::string (*value)(Row)) {
    fields.push_back({std::move(names), "", value});
  };
  add({"timestamp"}, [](Row row) { return FormatTime(row.snapshot.unix_time); });
  add({"driver_version"}, [](Row row) { return Text(row.snapshot.driver_version); });
  add({"index"}, [](Row row) { return Whole(row.chip.index); });
  add({"id", "uuid"}, [](Row row) { return Text(row.chip.id); });
  add({"name"}, [](Row row) { return Text(row.chip.name()); });
  add({"device"}, [](Row row) { return Whole(row.chip.device); });
  add({"board"}, [](Row row) { return Text(row.chip.board); });
  add({"arch"}, [](Row row) { return Text(row.chip.arch); });
  add({"pci_address", "pci.bus_id"}, [](Row row) { return Text(row.chip.pci_address); });
  add({"remote"}, [](Row row) { return YesNo(row.chip.remote); });
  add({"gateway"}, [](Row row) { return Text(row.chip.gateway); });
  add({"mock"}, [](Row row) { return YesNo(row.chip.mock); });
  add({"simulated"}, [](Row row) { return YesNo(row.chip.simulated); });
  add({"quality"}, [](Row row) { return Text(Name(row.footprint.memory[Kind::kDram].quality)); });
}

void AddMemory(Fields& fields, Kind kind) {
  const auto add = [&](const char* part, std::string_view unit,
                       std::string (*value)(const Usage& own, const Usage& chip)) {
    std::vector<std::string> names = {fmt::format("{}.{}", Name(kind), part)};
    if (kind == Kind::kDram) names.push_back(fmt::format("memory.{}", part));
    if (names.front() == "dram.used") names.emplace_back("used_memory");
    fields.push_back({std::move(names), unit, [=](Row row) {
                        return value(row.footprint.memory[kind], row.chip.footprint.memory[kind]);
                      }});
  };
  using Figures = const Usage&;
  add("used", "MiB", [](Figures own, Figures) { return MibUp(own.used_bytes); });
  add("peak", "MiB", [](Figures own, Figures) { return MibUp(own.peak_bytes); });
  add("free", "MiB", [](Figures, Figures chip) { return MibDown(Free(chip)); });
  add("total", "MiB", [](Figures, Figures chip) { return MibDown(chip.capacity_bytes); });
  add("used_bytes", "", [](Figures own, Figures) { return Whole(own.used_bytes); });
  add("peak_bytes", "", [](Figures own, Figures) { return Whole(own.peak_bytes); });
  add("peak_quality", "", [](Figures own, Figures) { return Text(Name(own.peak_quality())); });
  add("capacity_bytes", "", [](Figures, Figures chip) { return Whole(chip.capacity_bytes); });
  add("largest_free_bytes_per_bank", "",
      [](Figures own, Figures) { return Whole(own.largest_free_bytes_per_bank); });
}

void AddPrograms(Fields& fields) {
  fields.push_back({{"program_buffers.bytes_per_core"}, "", [](Row row) {
                      return Whole(row.footprint.program_buffers.bytes_per_core);
                    }});
  fields.push_back({{"program_buffers.least_margin_bytes_per_core"}, "", [](Row row) {
                      const auto margin = row.footprint.program_buffers.least_margin_bytes_per_core;
                      return margin ? std::to_string(*margin) : "";
                    }});
  fields.push_back({{"kernels.bytes"}, "", [](Row row) {
                      return row.footprint.kernels ? Whole(row.footprint.kernels->total()) : "";
                    }});
}

void AddTelemetry(Fields& fields) {
  using Chip = const Telemetry&;
  const auto add = [&](std::vector<std::string> names, std::string_view unit, std::string (*value)(Chip)) {
    fields.push_back({std::move(names), unit, [=](Row row) { return value(row.chip.telemetry); }});
  };
  add({"telemetry.state"}, "", [](Chip chip) { return Text(Name(chip.state)); });
  add({"telemetry.age"}, "s", [](Chip chip) { return Decimal(chip.age_seconds, 1); });
  add({"temperature", "temperature.gpu"}, "", [](Chip chip) { return Decimal(chip.temperature_celsius, 1); });
  add({"temperature.limit"}, "", [](Chip chip) { return Decimal(chip.temperature_limit_celsius, 1); });
  add({"power", "power.draw"}, "W", [](Chip chip) { return Decimal(chip.power_watts, 2); });
  add({"power.limit"}, "W", [](Chip chip) { return Decimal(chip.power_limit_watts, 2); });
  add({"voltage"}, "V", [](Chip chip) { return Decimal(chip.voltage_volts, 3); });
  add({"current"}, "A", [](Chip chip) { return Decimal(chip.current_amperes, 0); });
  add({"clocks.ai", "aiclk"}, "MHz", [](Chip chip) { return Whole(chip.aiclk_mhz); });
  add({"clocks.axi"}, "MHz", [](Chip chip) { return Whole(chip.axiclk_mhz); });
  add({"clocks.arc"}, "MHz", [](Chip chip) { return Whole(chip.arcclk_mhz); });
  add({"fan"}, "RPM", [](Chip chip) { return Whole(chip.fan_rpm); });
  add({"heartbeat"}, "", [](Chip chip) { return Whole(chip.heartbeat); });
  add({"firmware"}, "", [](Chip chip) { return Text(chip.firmware); });
  add({"pcie.generation", "pcie.link.gen.current"}, "",
      [](Chip chip) { return Whole(chip.pcie_generation); });
  add({"pcie.lanes", "pcie.link.width.current"}, "", [](Chip chip) { return Whole(chip.pcie_lanes); });
  add({"pcie.to_chip"}, "B/s", [](Chip chip) { return Decimal(chip.pcie_to_chip_bytes_per_second, 0); });
  add({"pcie.from_chip"}, "B/s", [](Chip chip) { return Decimal(chip.pcie_from_chip_bytes_per_second, 0); });
}

}  // namespace

const std::vector<QueryField>& QueryFields() {
  static const Fields all = [] {
    Fields fields;
    AddProcess(fields);  // First, so that a process's `name` is its own and not its chip's.
    AddChip(fields);
    for (const Kind kind : kKinds) AddMemory(fields, kind);
    AddPrograms(fields);
    AddTelemetry(fields);
    return fields;
  }();
  return all;
}

}  // namespace ttmem
