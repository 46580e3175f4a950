// Follows the events of the ledgers in a folder, and turns them into Jobs.
#pragma once

#include <memory>

#include "model/event.h"
#include "sources/ledger/swing.h"
#include "sources/source.h"

namespace ttmem {

struct LedgerOptions {
  std::string folder;  // Empty for $TTMEM_DIR, or /dev/shm.
  std::string run_id;  // If set, only the ledgers of this `ttmem run`.
  // Fold events as they come, for timelines and peaks across pools. Needs regular polls.
  bool follow = false;
};

enum class Detail : uint8_t {
  kSummary,  // No sites, buffers, kernels, failures or timeline. With `follow`, as of the last poll.
  kFull,
};

// Finding a pool's largest free block takes a pass over its buffers, or work for each event from then on. If
// that is skipped, it may be unknown.
enum class FreeBlocks : uint8_t { kMeasure, kSkip };

struct JobEntry {
  std::string id;
  Identity identity;
  bool running = false;
  Nanos started_unix = 0;
  uint64_t failure_count = 0;  // Rises with each failure, repeats included.
};

class LedgerSource : public Source {
 public:
  explicit LedgerSource(LedgerOptions options);
  ~LedgerSource() override;

  // Called from Poll(), and may call Read(). on_events needs `follow`; its events may name pools and sites
  // that only a later Read() has. on_end comes once for each job, also for one that had ended before.
  std::function<void(const std::string& job_id, std::span<const Event>)> on_events;
  std::function<void(const std::string& job_id)> on_end;
  // From a poll that finds that a job has begun, failed or ended, or may be about to. It must not call back.
  std::function<void()> on_milestone;

  Nanos Poll() override;
  // A Poll() that leaves events in their rings while those have ample room, since large batches cost less.
  Nanos Glance();
  void Observe(Observation& seen) override { Observe(seen, FreeBlocks::kMeasure); }
  void Observe(Observation& seen, FreeBlocks free_blocks);
  // Rises whenever a poll finds that a job has done anything.
  uint64_t activity() const;
  // How each chip of a running job has moved since the last call, in the order of Process::chips.
  std::vector<PerKind<Swing>> TakeSwings(const std::string& job_id);
  // Readable when a ledger may have appeared or ended. -1 without `follow`.
  int fd() const;

  // Also looks in these folders, such as /proc/PID/root/dev/shm, in place of those given before.
  void SetExtraFolders(std::vector<std::string> folders);
  // Running and ended, oldest first.
  std::vector<JobEntry> List() const;
  // Throws an Error if the job is unknown, or its ledger has become unreadable.
  Job Read(const std::string& job_id, Detail detail = Detail::kFull);
  // Lets go of an ended job for good, and removes its file if asked.
  void Forget(const std::string& job_id, bool remove_file);

 private:
  struct Impl;
  Nanos Poll(bool lazily);
  void FoldEvents();

  std::unique_ptr<Impl> impl_;
};

// Appends a job's chips, and the job as a process.
void ObserveJob(const Job& job, Observation& seen);

}  // namespace ttmem
