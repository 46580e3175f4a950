// Keeps the history, tells of what happens to jobs, and removes the ledgers that the history has taken over.
// Reading a job and writing the file take as long as the job is large, so they are the worker's.
#pragma once

#include "ledger/removed.h"
#include "monitor/monitor.h"
#include "server/event_loop.h"
#include "store/history.h"

namespace ttmem {

class JobObserver {
 public:
  virtual ~JobObserver() = default;
  virtual void OnStarted(const JobEntry& /*entry*/) {}
  // These three are called by the worker. In the first two, the job's list holds only those that are new, or
  // have been repeated.
  virtual void OnFailed(const Job& /*job*/) {}
  virtual void OnHazards(const Job& /*job*/) {}
  virtual void OnEnded(const Job& /*job*/) {}
};

class Recorder {
 public:
  Recorder(Monitor& monitor, EventLoop& loop, HistoryOptions options, Nanos keep_ended_ledgers);

  // It must outlive the recorder. What had happened before the daemon started is recorded, but not told.
  void Add(JobObserver& observer) { observers_.push_back(&observer); }

  // Call it after a poll that has brought news, and every few seconds.
  void FollowJobs();
  void Record(const Snapshot& snapshot, bool flush);
  // Brings the file up to date, for what the worker is given next.
  void Flush();
  // Adds the history's losses, and the failures and hazards since the daemon started.
  void Report(Snapshot& snapshot) const;

 private:
  // How far a job's failures and hazards have been told. The worker's own.
  struct Told {
    uint64_t total = 0;
    std::map<Nanos, uint64_t> repeats;  // By Failure::time.
    HazardCounts hazards{};
    Nanos last_hazard = 0;
  };
  struct Followed {
    uint64_t incidents = 0;
    Nanos next_look = 0;
    int saves_under_way = 0;
    bool old_news = false;  // What its first save finds is from before the daemon.
    bool ended = false, saved = false;
    std::shared_ptr<Told> told = std::make_shared<Told>();
  };

  Followed& Meet(const JobEntry& entry);
  void Save(const JobEntry& entry, Followed& followed, bool ended);
  void TellFailures(Job& job, Told& told, bool quietly);
  void TellHazards(Job& job, Told& told, bool quietly);
  void Count(const Counters& more);  // From the worker.

  Monitor& monitor_;
  EventLoop& loop_;
  HistoryWriter history_;
  Nanos keep_ended_ledgers_;
  std::vector<JobObserver*> observers_;
  std::map<std::string, Followed> jobs_;
  Counters incidents_;
  std::vector<ledger::Removed> unnoted_;  // The worker's: pruned ledgers that the history has yet to count.
  bool catching_up_ = true;
};

}  // namespace ttmem
