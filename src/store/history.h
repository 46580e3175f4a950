// The daemon's memory: usage over time, ended jobs and failures, in one SQLite file of bounded size.
// docs/internals/formats.md gives the format. Each object is used by one thread at a time, but see Report().
#pragma once

#include <memory>

#include "model/past.h"
#include "model/snapshot.h"

namespace ttmem {

class Database;

// history.db in $TTMEM_STATE_DIR.
std::string HistoryPath();

struct HistoryQuery {
  Nanos period = 3600 * kSecond;  // How far back to look.
  Nanos until_unix = UnixNow();
  std::string chip;                     // If set, the samples of the chips with this id or key.
  std::optional<uint32_t> failures_of;  // If set, the failures of this uid alone.
  uint32_t limit = 100;                 // Of jobs, and of failures.
};

// Never writes. Every call throws an Error if the file is missing, damaged, foreign or of a newer version.
class HistoryReader {
 public:
  explicit HistoryReader(const std::string& path = HistoryPath());
  ~HistoryReader();

  Past Query(const HistoryQuery& query);

  // Where several match, these give the latest. No uid means anyone's.
  std::optional<Job> JobById(const std::string& id);
  std::optional<Job> JobByPid(int32_t pid);
  std::optional<Job> LatestJob(std::optional<uint32_t> uid);
  std::optional<Job> LatestFailedJob(std::optional<uint32_t> uid);

 private:
  std::unique_ptr<Database> database_;
};

struct HistoryOptions {
  std::string path = HistoryPath();
  Bytes max_bytes = Bytes{256} << 20;
};

// Never throws. While the file cannot be opened or written, as on a full disk, it logs one warning, counts
// what is lost, and keeps trying.
class HistoryWriter {
 public:
  explicit HistoryWriter(HistoryOptions options = {});
  ~HistoryWriter();  // Flushes.

  // Call it every second, or every few while nothing changes. Samples reach the file within 3 s. `highs` has
  // the most that each chip has used since the last call, where that is known.
  void Record(const Snapshot& snapshot, const std::vector<PerKind<Bytes>>& highs = {});
  // Takes only the peaks of a snapshot's processes. For a job that has just ended, perhaps unseen by
  // Record().
  void RecordPeaks(const Snapshot& snapshot);
  // Writes a job at once, in place of what was saved of it while it ran: call it when a job fails, and when
  // it ends. False if it is worth trying again later.
  bool SaveJob(const Job& job);
  // Counts jobs whose ledgers were removed before they could be saved: `unnamed`, which must be new each
  // time, and those of `names` that it neither holds as ended nor has counted. False if it is worth trying
  // again.
  bool NoteRemoved(uint32_t uid, const std::vector<std::string>& names, uint64_t unnamed);
  // Writes the samples that wait, so that a reader sees them.
  void Flush();

  // Adds the counters of losses, and a notice while history is stopped. Any thread may call it at any
  // time, and it never waits for the disk.
  void Report(Snapshot& snapshot) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ttmem
