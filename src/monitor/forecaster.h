// Remembers each chip's use from snapshot to snapshot, and writes the forecast into them.
#pragma once

#include "analysis/forecast.h"
#include "base/worker.h"
#include "sources/source.h"

namespace ttmem {

class Forecaster {
 public:
  // With a worker, a job's timeline is judged there, and the judgement counts from the next snapshot on.
  Forecaster(std::function<JobReading(const std::string& job_id)> read_job, Worker* worker)
      : read_job_(std::move(read_job)), worker_(worker) {}

  void Update(Snapshot& snapshot);

 private:
  // The latest steps of one length.
  struct Samples {
    Nanos step = 0;
    int64_t last_step = 0;
    Series used;

    // The steps that had no sample stay at `before`.
    void Add(Nanos now, Bytes before, Bytes low, Bytes high);
  };

  struct Trend {
    std::array<Samples, 2> samples{{{.step = kSecond}, {.step = 30 * kSecond}}};
    std::optional<Bytes> used, peak;
    std::optional<Nanos> moved;
    Nanos estimated = 0;
    bool trending = false;  // Also while it is taken for a load.
    std::optional<double> exhausted_in_seconds;

    void Add(Nanos now, const Usage& usage);
    bool Due(Nanos now) const;
  };

  struct Judgement {
    GrowthCause cause = GrowthCause::kNone;
    Nanos good_until = 0;
    std::future<std::pair<GrowthCause, Nanos>> next;  // With the time that it took.
  };

  void Estimate(Trend& trend, Kind kind, Bytes capacity, const std::vector<const Process*>& holders);
  GrowthCause Judge(const Process& process, Kind kind, Nanos span);

  std::function<JobReading(const std::string&)> read_job_;
  Worker* worker_;
  std::map<std::string, PerKind<Trend>> trends_;
  std::map<std::tuple<std::string, Kind, int>, Judgement> judgements_;  // By job, kind and log2 of the span.
};

}  // namespace ttmem
