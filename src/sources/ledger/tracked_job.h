#pragma once

#include "sources/ledger/job_follower.h"
#include "sources/ledger/ledger_source.h"
#include "sources/ledger/owner_files.h"
#include "sources/ledger/read_job.h"

namespace ttmem {

// One open ledger, with what has been learnt from it so far.
class TrackedJob {
 public:
  // A job that is `followed` has an Advance() before each Summary().
  TrackedJob(std::string id, std::string path, ledger::Reader reader, bool followed);

  const std::string& path() const { return path_; }
  const JobEntry& entry() const { return entry_; }
  const JobFollower& follower() const { return follower_; }
  const std::string& damage() const { return reader_.damage(); }

  // Tests the lock. Once this is false, the ledger's content is final.
  bool Alive();
  JobFollower::News Look() { return follower_.Look(); }
  // Folds the events, up to those of the last Look() at least.
  void Advance();
  void CatchUp() {
    Look();
    Advance();
  }
  uint64_t ring_capacity() const { return reader_.ring_capacity(); }
  // For each chip of the last Summary(), since the last call.
  std::vector<PerKind<Swing>> TakeSwings();
  // Whether Read() would need the events to give exact peaks, because pools have shared a chip.
  bool HasOverlappingPools();

  // What names a chip across processes; none for a mock chip.
  std::optional<uint64_t> SharedKey(ledger::ChipNumber chip);
  Bytes& shared_peak(ledger::ChipNumber chip, Kind kind) { return shared_peaks_[chip][kind]; }

  const Job& Summary(FreeBlocks free_blocks);
  Job ReadAll();
  uint64_t CountFailures();  // Repeats included.

 private:
  Job Outline(const ledger::Status& status);
  bool Measure();
  void AddFollowed(Job& job);

  std::string path_;
  ledger::Reader reader_;
  JobEntry entry_;
  OwnerFiles files_;
  JobFollower follower_;
  bool followed_;
  Nanos seen_alive_ = 0;
  std::map<ledger::ChipNumber, PerKind<Bytes>> own_peaks_, shared_peaks_;
  std::map<ledger::ChipNumber, std::optional<uint64_t>> shared_keys_;
  std::vector<Facts> facts_{1};
  uint64_t failure_count_ = 0;
  std::optional<uint64_t> failures_counted_at_;  // A revision.

  std::optional<Job> summary_;
  ledger::Status summary_status_;
  std::vector<PoolContent> contents_;
  Nanos contents_good_until_ = 0;  // 0 for a table that is small enough to measure each time.
  bool contents_current_ = false, summary_has_free_blocks_ = false;
};

}  // namespace ttmem
