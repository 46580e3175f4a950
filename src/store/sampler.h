// Folds snapshots into the highest readings of each second, until they are written.
#pragma once

#include "model/past.h"
#include "model/snapshot.h"

namespace ttmem {

class HistorySampler {
 public:
  using Samples = std::map<std::pair<int64_t, std::string>, Sample>;  // By second of Unix time, and chip.

  void AddReadings(const Snapshot& snapshot, const std::vector<PerKind<Bytes>>& highs);
  // A spike between two snapshots shows in neither, but it does show in a peak that has risen since.
  void AddPeaks(const Snapshot& snapshot);
  Samples Take();

 private:
  struct KnownPeaks {
    PerKind<std::optional<Bytes>> bytes;
    Nanos seen_unix = 0;
  };

  void HoldLatest(Nanos until_unix);
  Sample& At(const Snapshot& snapshot, const Chip& chip);

  Samples samples_;
  std::map<std::pair<std::string, std::string>, KnownPeaks> peaks_;  // By job and chip.
  std::vector<std::pair<std::string, Sample>> latest_;               // By chip.
  std::optional<Nanos> latest_unix_;                                 // Of the readings.
};

}  // namespace ttmem
