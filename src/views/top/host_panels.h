// The parts of the screen that are drawn from snapshots.
#pragma once

#include "model/snapshot.h"
#include "views/top/list.h"

namespace ttmem::top {

// The recent readings of each chip.
class ChipHistory {
 public:
  void Record(const Snapshot& snapshot);
  // Memory, temperature and power side by side, under their titles.
  Lines Charts(const Chip& chip, Kind kind, Size size) const;

 private:
  using Readings = std::vector<std::optional<double>>;
  struct ChipReadings {
    PerKind<Readings> used_bytes;
    Readings celsius, watts;
  };
  std::map<std::string, ChipReadings> chips_;
};

// Rows are keyed by this, or by a chip's key.
std::string ProcessKey(const Process& process);
const Chip* FindChip(const Snapshot& snapshot, const std::string& key);
const Process* FindProcess(const Snapshot& snapshot, const std::string& key);

// In brief and in several panes, if that is what it takes to show all chips in `size`.
List ChipList(const Snapshot& snapshot, Kind kind, Size size);
List ProcessList(const Snapshot& snapshot, const Chip& chip);
// One line about the chip that is first to run out of memory, or none.
Lines SoonestForecast(const Snapshot& snapshot);
// A bar for each kind of memory.
Lines ChipSummary(const Chip& chip, int width);

}  // namespace ttmem::top
