#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "sources/ledger/ledger_source.h"
#include "store/run_file.h"

namespace ttmem {

// Keeps a run file up to date. The writing has a thread of its own, so that a slow disk cannot make the
// reader miss events. If it fails, the job goes on, and Finish() says why.
class RunRecorder {
 public:
  // Makes every check, and leaves an earlier run as it is.
  RunRecorder(const std::string& path, const std::string& command) : writer_(path, command) {}
  ~RunRecorder() { Stop(); }

  // Replaces the earlier run: call it once the job has started.
  void Start();
  void AddEvents(const std::string& job_id, std::span<const Event> events);
  // Saves a job that has ended, and whose ledger Checkpoint() may no longer find.
  void AddJob(const Job& job);
  // Saves the jobs that have changed, if that is due.
  void Checkpoint(LedgerSource& ledgers);
  // Throws an Error if anything could not be written.
  void Finish(const Run& run);

 private:
  using Task = std::function<void()>;

  struct Saved {
    bool stale = true, running = true;
    size_t summary_hash = 0;
    Nanos refresh_at = 0;
  };

  void Save(LedgerSource& ledgers, const JobEntry& entry);
  void Queue(Task task, size_t events = 0);
  void Work();
  void Stop();

  RunWriter writer_;
  std::map<std::string, Saved> jobs_;
  Nanos next_checkpoint_ = 0;
  std::atomic<bool> checkpoint_queued_ = false;

  std::mutex mutex_;  // Guards the next four.
  std::vector<Task> tasks_;
  size_t queued_events_ = 0;
  bool stopping_ = false;
  std::string problem_;
  std::condition_variable stirred_;
  std::thread worker_;
};

}  // namespace ttmem
