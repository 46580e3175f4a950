// Remembers each chip's use from snapshot to snapshot, and writes the forecast into them.
#pragma once

#include "analysis/forecast.h"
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

    // The steps that had no sample stay at `before`.
    void Add(Nanos now, Bytes before, Bytes low, Bytes high);
  };

  struct Trail {
    std::array<Track, 2> tracks{{{.step = kSecond}, {.step = 30 * kSecond}}};
    std::optional<Bytes> used, peak;
    std::optional<Nanos> moved;
    Nanos estimated = 0;
    bool trending = false;  // Also while it is taken for a load.
    std::optional<double> exhausted_in_seconds;

    void Add(Nanos now, const Usage& usage);
    bool Due(Nanos now) const;
  };

  struct Judgement {
    GrowthCause climb = GrowthCause::kNone;
    Nanos good_until = 0;
  };

  void Estimate(Trail& trail, Kind kind, Bytes capacity, const std::vector<const Process*>& holders,
                LedgerSource& ledgers);
  GrowthCause Judge(const Process& process, Kind kind, Nanos span, LedgerSource& ledgers);

  std::map<std::string, PerKind<Trail>> trails_;
  std::map<std::tuple<std::string, Kind, int>, Judgement> judgements_;  // By job, kind and log2 of the span.
};

}  // namespace ttmem
