#pragma once

#include <atomic>

#include "base/worker.h"
#include "sources/ledger/ledger_source.h"
#include "store/run_file.h"

namespace ttmem {

// Keeps a run file up to date. Reading jobs and writing have a thread of their own, so that neither a large
// job nor a slow disk can make the follower miss events. If it fails, the job goes on, and Finish() says why.
class RunRecorder {
 public:
  // Makes every check, and leaves an earlier run as it is.
  RunRecorder(const std::string& path, const std::string& command) : path_(path), writer_(path, command) {}

  // Replaces the earlier run: call it once the job has started.
  void Start();
  void AddEvents(const std::string& job_id, std::span<const Event> events);
  // Saves a job that has ended, and whose ledger Checkpoint() may no longer find.
  void AddJob(const Job& job);
  // Saves the jobs that have changed, if that is due.
  void Checkpoint(const LedgerSource& ledgers);
  // Gives the run its events. Throws an Error if anything could not be written.
  void Finish(Run& run);

 private:
  void Queue(std::function<void()> task, size_t weight = 0);

  std::string path_;
  RunWriter writer_;
  std::string problem_;  // The worker's, as the writer is.
  uint64_t saved_activity_ = 0;
  std::atomic<Nanos> next_checkpoint_ = 0, next_idle_checkpoint_ = 0;
  std::atomic<size_t> queued_weight_ = 0;
  Worker worker_;  // Last, so that it finishes first.
};

}  // namespace ttmem
