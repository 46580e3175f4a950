// Follows the events of the ledgers in a folder, and turns them into Jobs.
#pragma once

#include <memory>

#include "model/event.h"
#include "sources/source.h"

namespace ttmem {

class Worker;

struct LedgerOptions {
  std::string folder;  // Empty for $TTMEM_DIR, or /dev/shm.
  std::string run_id;  // If set, only the ledgers of this `ttmem run`.
  // Fold events as they come, for timelines and peaks across processes. Needs regular polls.
  bool follow = false;
  Worker* worker = nullptr;  // For what would keep a poll long; it must outlive the source.
};

class LedgerSource : public Source {
 public:
  explicit LedgerSource(LedgerOptions options);
  ~LedgerSource() override;

  // Called from Poll(), and may call ReadJob(). on_events needs `follow`; its events may name pools and facts
  // that only a later reading has.
  std::function<void(const std::string& job_id, std::span<const Event>)> on_events;
  // Once for each job, also for one that had ended before, and may call Forget(). The ledger is closed
  // afterwards, since an open one cannot give back its memory; only a reading made here is sure to find it.
  std::function<void(const std::string& job_id)> on_end;
  // A job has begun or failed. It must not call back.
  std::function<void()> on_news;

  Nanos Poll() override;
  void Observe(Observation& seen) override;
  std::vector<JobEntry> ListJobs() const override;
  JobReading ReadJob(const std::string& id, Detail detail) const override;
  const JobEntry* FindJob(const std::string& id) const;
  // Throws an Error if the job is unknown, or its ledger has become unreadable.
  Job Read(const std::string& id, Detail detail = Detail::kFull) const;

  // Rises whenever a poll finds that a job has done anything.
  uint64_t activity() const;
  // The least and the most on each chip of a running job since the last call, in the order of Process::chips.
  std::vector<PerKind<Bounds>> TakeExtremes(const std::string& job_id);
  // Readable when a ledger may have appeared or ended. -1 without `follow`.
  int fd() const;

  // Also looks in these folders, such as /proc/PID/root/dev/shm, in place of those given before.
  void SetExtraFolders(std::vector<std::string> folders);
  // Lets go of an ended job for good, and removes its file if asked.
  void Forget(const std::string& job_id, bool remove_file);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Appends a job's chips, and the job as a process.
void ObserveJob(const Job& job, Observation& seen);

}  // namespace ttmem
