// One host at one moment, merged from all sources. Plain data: views know nothing else.
#pragma once

#include "model/counters.h"
#include "model/identity.h"
#include "model/source_type.h"
#include "model/telemetry.h"

namespace ttmem {

inline std::string ChipName(const std::string& id, bool remote) { return remote ? id + "R" : id; }

struct Chip {
  std::string id;  // UMD's unique id in lower-case hex; the PCI address or "device-N" if that is unknown.
  // What to join by, over time too: the id, or "id@job" for a mock chip, since two jobs may have the same
  // ids.
  std::string key;
  int32_t index = 0;
  std::optional<int32_t> device;
  std::string gateway;  // Of a remote chip, the id of the PCIe chip that it is reached through.
  std::string arch, board, pci_address;
  std::string board_id;  // In hex; empty if unknown. The chips of a board share it.
  bool remote = false, mock = false;
  bool simulated = false;    // It is `mock` too.
  std::optional<bool> free;  // Whether a new job could have it to itself.
  Footprint footprint;
  Telemetry telemetry;
  // The forecast: null unless use of that kind keeps growing. Only a monitor that has watched a while knows.
  PerKind<std::optional<double>> exhausted_in_seconds;

  // It has told what it is, even if that is a board that ttmem does not know.
  bool identified() const { return !board.empty() || !board_id.empty(); }
  std::string name() const { return ChipName(id, remote); }
  // Mock chips of different jobs have the same ids, and differ in what their keys add to those.
  std::string gateway_key() const {
    return gateway.empty() ? "" : gateway + key.substr(std::min(key.find('@'), key.size()));
  }
  // As a user may write it.
  bool IsNamed(const std::string& word) const {
    return word == std::to_string(index) || word == id || word == name() ||
           (!word.empty() && word == pci_address);
  }
};

struct Holding {
  size_t chip = 0;  // Its place in Snapshot::chips.
  Footprint footprint;
  std::optional<HostMappings> mappings;
};

struct Process {
  Identity identity;
  SourceType source = SourceType::kLedger;
  std::string job_id;  // Job::id, if its source can tell more of it.
  std::optional<Nanos> started_unix;
  uint64_t failure_count = 0;
  std::vector<Holding> chips;
  std::optional<uint64_t> hazard_count;
  std::optional<double> age_seconds;  // Set if these are its last good figures, and not those of now.
};

struct Snapshot {
  Nanos unix_time = 0;
  std::string host, driver_version;
  std::vector<Chip> chips;  // By index.
  std::vector<Process> processes;
  std::vector<Gpu> gpus;
  std::vector<std::string> notices;  // What could not be seen, each with its remedy.
  Counters counters;
};

}  // namespace ttmem
