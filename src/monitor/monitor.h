// Merges all sources into snapshots. Used by one thread.
#pragma once

#include <memory>

#include "model/run.h"
#include "monitor/forecaster.h"
#include "sources/ledger/ledger_source.h"

namespace ttmem {

class Monitor {
 public:
  explicit Monitor(const LedgerOptions& options = {});

  void Add(std::shared_ptr<Source> source);
  LedgerSource& ledgers() { return *ledgers_; }

  // Reads what is new. Call it again within the time that it returns, or when ledgers().fd() is readable.
  Nanos Poll();
  // Polls, and merges. Lists live processes only.
  Snapshot TakeSnapshot(bool free_blocks = true);
  // What it returns, which any thread may call, gives the host as it is now with an ended job on its chips.
  std::function<Snapshot(const Job&)> Placer();
  // For each chip of the latest snapshot, the most that it is known to have used since the last call.
  std::vector<PerKind<Bytes>> TakeHighs(const Snapshot& latest);

  // Of all sources as of the last poll, oldest first.
  std::vector<JobEntry> ListJobs() const;
  // Of one of those.
  JobReading ReadJob(const std::string& id, Detail detail = Detail::kFull) const;

 private:
  Observation ObserveAll(bool free_blocks);

  std::optional<Forecaster> forecaster_;  // Only a monitor that follows its jobs sees a trend.
  std::shared_ptr<LedgerSource> ledgers_;
  std::vector<std::shared_ptr<Source>> sources_{ledgers_};
};

// A run of jobs that were read earlier: fills in `command` and `snapshot` from them.
Run MakeRun(std::vector<Job> jobs, std::vector<std::string> unseen = {});
Run MakeRun(Job job);

}  // namespace ttmem
