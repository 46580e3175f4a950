// Merges all sources into snapshots. One library with three hosts: the daemon, `ttmem run`, and any other
// command when no daemon answers. Used by one thread.
#pragma once

#include <memory>

#include "model/run.h"
#include "monitor/forecaster.h"
#include "sources/ledger/ledger_source.h"
#include "sources/source.h"

namespace ttmem {

class Monitor {
 public:
  explicit Monitor(LedgerOptions options = {});

  void Add(std::shared_ptr<Source> source);
  LedgerSource& ledgers() { return ledgers_; }

  // Reads what is new. Call it again within the time that it returns, or when ledgers().fd() is readable.
  Nanos Poll();
  // The same, for one who polls all day: see LedgerSource::Glance().
  Nanos Glance();
  // Polls, and merges. Lists live processes only.
  Snapshot TakeSnapshot(FreeBlocks free_blocks = FreeBlocks::kMeasure);
  // For each chip of the latest snapshot, the most that it is known to have used since the last call.
  std::vector<PerKind<Bytes>> TakeCrests(const Snapshot& latest);
  // These jobs alone, ended or not.
  Run TakeRun(const std::vector<std::string>& job_ids, Detail detail = Detail::kFull);

 private:
  Nanos PollOthers();

  std::optional<Forecaster> forecaster_;  // Only a monitor that follows its jobs sees a trend.
  LedgerSource ledgers_;
  std::vector<std::shared_ptr<Source>> sources_;
};

// A run of jobs that were read earlier: fills in `command` and `snapshot` from them.
Run MakeRun(std::vector<Job> jobs, std::vector<std::string> unseen = {});

}  // namespace ttmem
