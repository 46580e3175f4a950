// The functions of ttmem/query.h: a Snapshot, restated as C structs.
#include "ttmem/query.h"

#include <cmath>
#include <memory>

#include "host/host.h"

struct ttmem_snapshot {
  ttmem::Snapshot source;  // Owns the texts that the structs point to.
  std::vector<ttmem_chip> chips;
  std::vector<std::vector<ttmem_process>> processes;  // Of each chip.
};

namespace ttmem {
namespace {

thread_local std::string last_error;

// Names are string literals, so they end in a NUL.
const char* NameOf(auto value) { return Name(value).data(); }

ttmem_usage ToC(const Usage& usage) {
  return {usage.used_bytes.value_or(TTMEM_UNKNOWN_BYTES), usage.peak_bytes.value_or(TTMEM_UNKNOWN_BYTES),
          usage.capacity_bytes.value_or(TTMEM_UNKNOWN_BYTES),
          usage.largest_free_bytes_per_bank.value_or(TTMEM_UNKNOWN_BYTES), NameOf(usage.quality)};
}

ttmem_memory ToC(const Footprint& footprint) {
  const PerKind<Usage>& memory = footprint.memory;
  return {ToC(memory[Kind::kDram]), ToC(memory[Kind::kL1]), ToC(memory[Kind::kL1Small]),
          ToC(memory[Kind::kTrace])};
}

ttmem_chip ToC(const Chip& chip, size_t process_count) {
  const auto reading = [](const auto& value) { return value ? static_cast<double>(*value) : std::nan(""); };
  return {.id = chip.id.c_str(),
          .arch = chip.arch.c_str(),
          .board = chip.board.c_str(),
          .pci_address = chip.pci_address.c_str(),
          .index = chip.index,
          .device = chip.device.value_or(-1),
          .remote = chip.remote,
          .mock = chip.mock,
          .memory = ToC(chip.footprint),
          .telemetry_state = NameOf(chip.telemetry.state),
          .temperature_celsius = reading(chip.telemetry.temperature_celsius),
          .power_watts = reading(chip.telemetry.power_watts),
          .aiclk_mhz = reading(chip.telemetry.aiclk_mhz),
          .process_count = process_count};
}

std::unique_ptr<ttmem_snapshot> Take() {
  auto snapshot = std::make_unique<ttmem_snapshot>();
  const Snapshot& source = snapshot->source = OpenHost()->TakeSnapshot();
  snapshot->processes.resize(source.chips.size());
  for (const Process& process : source.processes) {
    const Identity& who = process.identity;
    for (const Holding& holding : process.chips) {
      snapshot->processes.at(holding.chip)
          .push_back({who.pid.value_or(-1), who.user.c_str(), who.command.c_str(), ToC(holding.footprint)});
    }
  }
  for (size_t i = 0; i < source.chips.size(); ++i) {
    snapshot->chips.push_back(ToC(source.chips[i], snapshot->processes[i].size()));
  }
  return snapshot;
}

}  // namespace
}  // namespace ttmem

ttmem_snapshot* ttmem_snapshot_take() {
  ttmem::last_error.clear();
  try {
    return ttmem::Take().release();
  } catch (const std::exception& error) {
    ttmem::last_error = error.what();
    return nullptr;
  }
}

const char* ttmem_query_error() { return ttmem::last_error.c_str(); }

void ttmem_snapshot_free(ttmem_snapshot* snapshot) { delete snapshot; }

size_t ttmem_snapshot_chip_count(const ttmem_snapshot* snapshot) {
  return snapshot != nullptr ? snapshot->chips.size() : 0;
}

const ttmem_chip* ttmem_snapshot_chip(const ttmem_snapshot* snapshot, size_t chip) {
  return chip < ttmem_snapshot_chip_count(snapshot) ? &snapshot->chips[chip] : nullptr;
}

const ttmem_process* ttmem_snapshot_process(const ttmem_snapshot* snapshot, size_t chip, size_t process) {
  const ttmem_chip* found = ttmem_snapshot_chip(snapshot, chip);
  return found != nullptr && process < found->process_count ? &snapshot->processes[chip][process] : nullptr;
}
