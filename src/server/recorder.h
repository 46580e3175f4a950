// Keeps the history, tells of what happens to jobs, and removes the ledgers that the history has taken over.
#pragma once

#include "monitor/monitor.h"
#include "store/history.h"

namespace ttmem {

class JobObserver {
 public:
  virtual ~JobObserver() = default;
  virtual void OnStarted(const JobEntry& entry) = 0;
  // `job.failures` holds only those that are new, or have been repeated.
  virtual void OnFailed(const Job& job) = 0;
  virtual void OnEnded(const Job& job) = 0;
};

class Recorder {
 public:
  Recorder(Monitor& monitor, HistoryOptions options, Nanos keep_ended_ledgers);

  // It must outlive the recorder. What had happened before the daemon started is recorded, but not told.
  void Add(JobObserver& observer) { observers_.push_back(&observer); }

  // Call it after a poll that has met a milestone, and every few seconds.
  void FollowJobs();
  // Brings the file up to date, for a reader.
  void Flush();
  HistoryWriter& history() { return history_; }

 private:
  struct Followed {
    uint64_t failure_count = 0;
    Nanos told_until = 0;  // The time of the last failure that was told.
    Nanos next_read = 0;
    bool ended = false, saved = false;
  };

  void Follow(const JobEntry& entry, Followed& followed, bool crowded);
  void Save(const JobEntry& entry, Followed& followed);
  void TellFailures(Job& job, Followed& followed);

  Monitor& monitor_;
  HistoryWriter history_;
  Nanos keep_ended_ledgers_;
  std::vector<JobObserver*> observers_;
  std::map<std::string, Followed> jobs_;
  bool catching_up_ = true;
};

}  // namespace ttmem
