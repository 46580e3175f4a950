// Remembers each chip's use from snapshot to snapshot, and writes the forecast into them.
#pragma once

#include "sources/ledger/ledger_source.h"

namespace ttmem {

class Forecaster {
 public:
  void Update(Snapshot& snapshot, LedgerSource& ledgers);

 private:
  // The latest steps of one length.
  struct Track {
    Nanos step = 0;
    int64_t last_step = 0;
    Series used;

    void Add(Nanos now, Bytes low, Bytes high);
  };

  struct Trail {
    std::array<Track, 2> tracks{{{.step = kSecond}, {.step = 30 * kSecond}}};
    std::optional<Bytes> peak;
    Nanos next_estimate = 0;
    std::optional<double> exhausted_in_seconds;

    void Add(Nanos now, const Usage& usage);
  };

  struct Check {
    bool climbs = false;
    Nanos good_until = 0;
  };

  bool Confirm(const Process& process, Kind kind, Nanos span, LedgerSource& ledgers);

  std::map<std::string, PerKind<Trail>> trails_;
  std::map<std::pair<std::string, Kind>, Check> checks_;  // By job.
};

}  // namespace ttmem
