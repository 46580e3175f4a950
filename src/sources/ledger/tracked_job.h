#pragma once

#include "sources/ledger/follower.h"
#include "sources/ledger/ledger_source.h"
#include "sources/ledger/owner_files.h"
#include "sources/ledger/read_job.h"

namespace ttmem {

// One open ledger, with what has been learnt from it so far.
class TrackedJob {
 public:
  TrackedJob(std::string id, std::string path, ledger::Reader reader);

  const std::string& path() const { return path_; }
  const JobEntry& entry() const { return entry_; }
  const Follower& follower() const { return follower_; }
  const std::string& damage() const { return reader_.damage(); }

  // Tests the lock. Once this is false, the ledger's content is final.
  bool Alive();
  // Folds the new events, and returns how full the ring had become.
  double Advance();
  // Whether Read() would need the events to give exact peaks, because pools have shared a chip.
  bool HasOverlappingPools();

  // What names a chip across processes; none for a mock chip.
  std::optional<uint64_t> SharedKey(ledger::ChipNumber chip);
  Bytes& shared_peak(ledger::ChipNumber chip, Kind kind) { return shared_peaks_[chip][kind]; }

  const Job& Summary();
  Job ReadAll();
  uint64_t CountFailures();  // Repeats included.

 private:
  Job Outline(const ledger::Status& status);
  void ApplyTable(const ledger::Table& table, Job& job);
  void Finish(const ledger::Status& status, Job& job);

  std::string path_;
  ledger::Reader reader_;
  JobEntry entry_;
  OwnerFiles files_;
  Follower follower_;
  std::map<ledger::ChipNumber, PerKind<Bytes>> own_peaks_, shared_peaks_;
  std::map<ledger::ChipNumber, std::optional<uint64_t>> shared_keys_;
  std::vector<Site> sites_{1};
  uint64_t failure_count_ = 0;
  std::optional<uint64_t> failures_counted_at_;  // A revision.

  std::optional<Job> summary_;
  ledger::Status summary_status_;
  std::vector<PoolContent> contents_;
  Nanos contents_good_until_ = 0;  // 0 for a table that is small enough to measure each time.
  bool contents_current_ = false;
};

}  // namespace ttmem
