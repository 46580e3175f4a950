#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <mutex>

#include "analysis/past.h"
#include "store/brief_record.h"
#include "store/draft.h"
#include "store/history.h"
#include "store/history_format.h"
#include "store/history_room.h"
#include "store/sampler.h"

namespace ttmem {
namespace {

constexpr Nanos kFlushEvery = 2 * kSecond, kTidyEvery = 60 * kSecond, kExpireEvery = 600 * kSecond;
constexpr Bytes kJobShare = 8;  // One job's record may take an eighth of the file.
constexpr size_t kMaxListedText = 1024, kMostListedFailures = 1000;

void MakeFoldersFor(const std::string& path) {
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string folder = path.substr(0, end);
    if (mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) throw SystemError("cannot make " + folder);
  }
}

void CreateHistory(const std::string& path) {
  MakeFoldersFor(path);
  Draft draft(path, 0600);  // It holds everyone's stacks.
  Database(draft.name(), kHistoryFormat, Database::Access::kCreate)
      .Execute(std::string(kHistoryUpgrade) + "; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL");
  // The log of an earlier file must not be replayed over this one.
  for (const char* suffix : {"-wal", "-shm"}) unlink((ResolvedPath(path) + suffix).c_str());
  draft.Publish();
}

std::unique_ptr<Database> OpenHistory(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 ? errno == ENOENT : S_ISREG(status.st_mode) && status.st_size == 0) {
    CreateHistory(path);
  }
  auto database = std::make_unique<Database>(path, kHistoryFormat, Database::Access::kWrite);
  database->Execute("PRAGMA foreign_keys = ON");
  if (database->version() == 1)
    database->Execute(fmt::format("BEGIN IMMEDIATE; {}; COMMIT", kHistoryUpgrade));
  return database;
}

std::string UpsertSampleSql() {
  std::string changes;
  for (const char* column :
       {"dram", "l1", "l1_small", "trace", "temperature_celsius", "power_watts", "aiclk_mhz"}) {
    // SQL's max() is NULL if either side is.
    changes += fmt::format("{1}{0} = coalesce(max({0}, excluded.{0}), {0}, excluded.{0})", column,
                           changes.empty() ? "" : ", ");
  }
  return "INSERT INTO samples VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET " + changes;
}

void WriteSamples(Statement& upsert, const HistorySampler::Samples& samples) {
  for (const Tier& tier : kTiers) {
    HistorySampler::Samples merged;
    for (const auto& [key, sample] : samples)
      Raise(merged[{key.first - key.first % tier.seconds, key.second}], sample);
    for (const auto& [key, sample] : merged) {
      const auto& used = sample.used_bytes;
      upsert.Run(tier.seconds, key.first, key.second, used[Kind::kDram], used[Kind::kL1],
                 used[Kind::kL1Small], used[Kind::kTrace], sample.temperature_celsius, sample.power_watts,
                 sample.aiclk_mhz);
    }
  }
}

// An id is the name of a ledger, and anyone can name one after a past job.
bool IsAnothersId(const Database& database, const Job& job) {
  return Statement(database, "SELECT 1 FROM jobs WHERE id = ? AND uid IS NOT ?")
      .Bind(job.id, job.identity.uid)
      .Next();
}

std::string_view Listed(std::string_view text) { return text.substr(0, kMaxListedText); }

// A ledger keeps only its latest failures, so those that were saved earlier stay.
void WriteFailures(const Database& database, const Job& job) {
  Statement remove(database, "DELETE FROM failures WHERE job = ? AND (first_time = ? OR first_time IS NULL)");
  for (const Failure& failure : job.failures) remove.Run(job.id, failure.time);

  Statement insert(database, "INSERT INTO failures VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (const Failure& failure : job.failures) {
    const PastFailure past = ToPast(job, failure);
    const auto text = [&](std::string Frame::* field) {
      return past.site ? std::optional(Listed(*past.site.*field)) : std::nullopt;
    };
    insert.Run(job.id, past.unix_time, static_cast<int>(past.cause), static_cast<int>(past.kind),
               past.requested_bytes_per_bank, past.count, past.survived, text(&Frame::file),
               past.site ? std::optional(past.site->line) : std::nullopt, text(&Frame::function),
               Listed(past.scope), failure.time, past.verdict);
  }
  Statement(database,
            "DELETE FROM failures WHERE rowid IN "
            "(SELECT rowid FROM failures WHERE job = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)")
      .Run(job.id, kMostListedFailures);
}

void WriteJob(const Database& database, const Job& job, const std::string& record) {
  const auto [peaks, quality] = PeaksOf(job);
  const Identity& who = job.identity;
  // Not REPLACE, which would take the job's failures with it.
  Statement(
      database,
      "INSERT INTO jobs VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT "
      "DO UPDATE SET (state, ended, chips, dram, l1, l1_small, trace, failure_count, checksum, record) = "
      "(?11, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21)")
      .Run(job.id, who.pid, who.namespace_pid, who.uid, who.user, Listed(who.command), who.container, who.pod,
           who.pod_namespace, who.slurm_job, static_cast<int>(job.state), job.started_unix,
           job.Unix(job.as_of), job.chips.size(), peaks[Kind::kDram], peaks[Kind::kL1], peaks[Kind::kL1Small],
           peaks[Kind::kTrace], FailureCount(job), Checksum(record), record);
  WriteFailures(database, job);
  Statement(database,
            "INSERT OR REPLACE INTO shares SELECT ?1, coalesce(?2, -1), "
            "?3 + total(100 + length(scope) + coalesce(length(file) + length(function), 0)), ?4, ?5, ?6 "
            "FROM failures WHERE job = ?1")
      .Run(job.id, who.uid, record.size() + Listed(who.command).size(), Listed(who.program),
           static_cast<int>(quality), HazardCount(job));
}

uint64_t CountOf(const Database& database, Loss loss) {
  return database.Integer(
      fmt::format("SELECT sum(count) FROM losses WHERE loss = {}", static_cast<int>(loss)));
}

}  // namespace

class HistoryWriter::Impl {
 public:
  explicit Impl(HistoryOptions options) : options_(std::move(options)) {
    Transact([] {});  // So that the file exists, or its trouble is told, from the start.
  }

  void Record(const Snapshot& snapshot, const std::vector<PerKind<Bytes>>& highs) {
    sampler_.AddReadings(snapshot, highs);
    for (const Chip& chip : snapshot.chips) {
      if (chip.remote) remote_chips_.try_emplace(chip.id, false);
    }
    now_unix_ = snapshot.unix_time;
    if (std::abs(now_unix_ - flushed_unix_) >= kFlushEvery) Flush();  // The wall clock can be set back.
  }

  void RecordPeaks(const Snapshot& snapshot) { sampler_.AddPeaks(snapshot); }

  void Flush() {
    const HistorySampler::Samples samples = sampler_.Take();
    if (samples.empty()) return;
    flushed_unix_ = now_unix_;
    const bool written = Transact([&] {
      if (std::abs(now_unix_ - expired_unix_) >= kExpireEvery) {
        ExpireSamples(*database_, now_unix_);
        expired_unix_ = now_unix_;
      }
      if (std::abs(now_unix_ - tidied_unix_) >= kTidyEvery) {
        MakeRoom(*database_, options_.max_bytes, now_unix_);
        tidied_unix_ = now_unix_;
      }
      if (!upsert_) upsert_.emplace(*database_, UpsertSampleSql());
      WriteSamples(*upsert_, samples);
      for (const auto& [id, saved] : remote_chips_) {
        if (!saved) Statement(*database_, "INSERT OR IGNORE INTO remote_chips VALUES(?)").Run(id);
      }
    });
    for (auto& [id, saved] : remote_chips_) saved = written;
    if (written) return Resume();
    lost_samples_ += samples.size();
  }

  bool SaveJob(const Job& job) {
    const std::string record = EncodeWithin(job, options_.max_bytes / kJobShare);
    bool refused = false;
    const bool committed = Transact([&] {
      refused = IsAnothersId(*database_, job);
      // A daemon that restarts finds the ledger again, and can no longer ask /proc whose it was.
      if (refused || IsSavedAsEnded(*database_, job.id)) return;
      Statement(*database_, "UPDATE jobs SET record = '' WHERE id = ?").Run(job.id);
      MakeRoom(*database_, options_.max_bytes, Time(), {job.id, job.identity.uid, record.size()});
      WriteJob(*database_, job, record);
      CountRecovered(*database_, job.id, job.identity.uid);
    });
    if (refused) spdlog::warn("history: job {} has another user's id", job.id);
    if (refused || !committed) ++lost_jobs_;
    if (committed && !refused) Resume();
    return committed;
  }

  bool NoteRemoved(uint32_t uid, const std::vector<std::string>& names, uint64_t unnamed) {
    return Transact([&] { CountRemoved(*database_, options_.max_bytes, Time(), uid, names, unnamed); });
  }

  void Report(Snapshot& snapshot) const {
    snapshot.counters[Counter::kHistoryLostSamples] = lost_samples_;
    snapshot.counters[Counter::kHistoryLostJobs] = lost_jobs_;
    snapshot.counters[Counter::kHistoryEvictedJobs] = evicted_jobs_;
    snapshot.counters[Counter::kHistoryUnrecordedJobs] = unrecorded_jobs_;
    const std::lock_guard lock(mutex_);
    if (!trouble_.empty()) snapshot.notices.push_back(trouble_);
  }

 private:
  Nanos Time() const { return now_unix_ != 0 ? now_unix_ : UnixNow(); }

  template <typename Work>
  bool Transact(const Work& work) {
    try {
      if (database_ && database_->HasMoved()) Close();  // Else we would write where nobody can read.
      if (!database_) database_ = OpenHistory(options_.path);
      database_->Execute("BEGIN IMMEDIATE");
      work();
      database_->Execute("COMMIT");
      evicted_jobs_ = CountOf(*database_, Loss::kEvicted);
      unrecorded_jobs_ = CountOf(*database_, Loss::kUnrecorded);
      return true;
    } catch (const Error& error) {
      // Closing rolls back, and the next attempt finds a file that was mended or removed meanwhile.
      Close();
      const std::string trouble = std::string("history has stopped, and live figures go on: ") + error.what();
      if (SetTrouble(trouble).empty()) spdlog::warn("{}", trouble);
      return false;
    }
  }

  // Returns the trouble before.
  std::string SetTrouble(std::string trouble) {
    const std::lock_guard lock(mutex_);
    return std::exchange(trouble_, std::move(trouble));
  }

  void Close() {
    upsert_.reset();
    database_.reset();
  }

  void Resume() {
    if (!SetTrouble("").empty()) spdlog::info("history has resumed");
  }

  HistoryOptions options_;
  std::unique_ptr<Database> database_;
  std::optional<Statement> upsert_;
  HistorySampler sampler_;
  std::map<std::string, bool> remote_chips_;  // By id: whether the file has it.
  Nanos now_unix_ = 0, flushed_unix_ = 0, tidied_unix_ = 0, expired_unix_ = 0;
  std::atomic<uint64_t> lost_samples_ = 0, lost_jobs_ = 0, evicted_jobs_ = 0, unrecorded_jobs_ = 0;
  mutable std::mutex mutex_;  // Guards the next.
  std::string trouble_;       // Empty while all is well.
};

HistoryWriter::HistoryWriter(HistoryOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
HistoryWriter::~HistoryWriter() { impl_->Flush(); }
void HistoryWriter::Record(const Snapshot& snapshot, const std::vector<PerKind<Bytes>>& highs) {
  impl_->Record(snapshot, highs);
}
void HistoryWriter::RecordPeaks(const Snapshot& snapshot) { impl_->RecordPeaks(snapshot); }
bool HistoryWriter::SaveJob(const Job& job) { return impl_->SaveJob(job); }
bool HistoryWriter::NoteRemoved(uint32_t uid, const std::vector<std::string>& names, uint64_t unnamed) {
  return impl_->NoteRemoved(uid, names, unnamed);
}
void HistoryWriter::Flush() { impl_->Flush(); }
void HistoryWriter::Report(Snapshot& snapshot) const { impl_->Report(snapshot); }

}  // namespace ttmem
