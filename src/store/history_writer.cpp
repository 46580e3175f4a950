#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <cerrno>

#include "codec/codec.h"
#include "store/history.h"
#include "store/history_format.h"
#include "store/sampler.h"

namespace ttmem {
namespace {

constexpr Nanos kFlushEvery = 2 * kSecond, kTidyEvery = 60 * kSecond;
constexpr Bytes kJobShare = 8;  // One job's record may take an eighth of the file.
constexpr size_t kMaxListedText = 1024;

void MakeFoldersFor(const std::string& path) {
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string folder = path.substr(0, end);
    if (mkdir(folder.c_str(), 0755) != 0 && errno != EEXIST) throw SystemError("cannot make " + folder);
  }
}

std::unique_ptr<Database> OpenHistory(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 ? errno == ENOENT : S_ISREG(status.st_mode) && status.st_size == 0) {
    MakeFoldersFor(path);
    Database::Create(path, kHistoryFormat, 0600);  // It holds everyone's stacks.
  }
  auto database = std::make_unique<Database>(path, kHistoryFormat, Database::Access::kWrite);
  database->Execute("PRAGMA foreign_keys = ON");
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

void ExpireSamples(const Database& database, Nanos now_unix) {
  Statement expire(database, "DELETE FROM samples WHERE seconds = ? AND start < ?");
  for (const Tier& tier : kTiers) expire.Run(tier.seconds, now_unix / kSecond - tier.kept_seconds);
}

Bytes UsedBytes(const Database& database) {
  const int64_t pages = database.Integer("PRAGMA page_count") - database.Integer("PRAGMA freelist_count");
  return pages * database.Integer("PRAGMA page_size");
}

// Removes the oldest of whichever takes more than its half, jobs or samples, until `extra` more would fit.
void MakeRoom(const Database& database, Bytes max_bytes, Bytes extra) {
  constexpr Bytes kSampleBytes = 64;      // An estimate, as SQLite does not tell the size of a table.
  const Bytes goal = max_bytes / 10 * 9;  // The rest is for what comes before the next call.
  std::optional<Bytes> samples;
  while (UsedBytes(database) + extra > goal) {
    if (!samples) samples = database.Integer("SELECT count(*) FROM samples");
    if (*samples * kSampleBytes < goal / 2) {
      database.Execute("DELETE FROM jobs WHERE id = (SELECT id FROM jobs ORDER BY ended LIMIT 1)");
      if (database.Integer("SELECT changes()") > 0) continue;
    }
    if (*samples == 0) return;
    // From the tier with the most rows, so that each keeps its recent part.
    Statement(
        database,
        "DELETE FROM samples WHERE (seconds, start, chip) IN (SELECT seconds, start, chip FROM samples WHERE "
        "seconds = (SELECT seconds FROM samples GROUP BY 1 ORDER BY count(*) DESC) ORDER BY start LIMIT ?)")
        .Run(*samples / 20 + 1);
    samples.reset();
  }
}

// Gives up the lists of buffers if the record is too long with them, those of failures last.
std::string EncodeWithin(const Job& job, size_t limit) {
  std::string record = Encode(job);
  if (record.size() <= limit) return record;
  Job brief = job;
  brief.buffers.clear();
  brief.losses.notice += brief.losses.notice.empty() ? "" : "; ";
  brief.losses.notice += "the history had no room for this job's list of buffers";
  record = Encode(brief);
  if (record.size() <= limit) return record;
  for (Failure& failure : brief.failures) {
    failure.buffers.clear();
    failure.buffers_complete = false;
  }
  brief.timeline = {};
  return Encode(brief);
}

// An id is the name of a ledger, and anyone can name one after a past job.
bool IsAnothersId(const Database& database, const Job& job) {
  return Statement(database, "SELECT 1 FROM jobs WHERE id = ? AND uid IS NOT ?")
      .Bind(job.id, job.identity.uid)
      .Next();
}

// A daemon that restarts finds the ledger again, and can no longer ask /proc whose it was.
bool IsSavedAsEnded(const Database& database, const Job& job) {
  return Statement(database, "SELECT 1 FROM jobs WHERE id = ? AND state != ?")
      .Bind(job.id, static_cast<int>(JobState::kRunning))
      .Next();
}

void WriteJob(const Database& database, const Job& job, const std::string& record) {
  PerKind<std::optional<Bytes>> peaks;
  for (const Footprint& footprint : job.footprints) {
    for (const Kind kind : kKinds) peaks[kind] = std::max(peaks[kind], footprint.memory[kind].peak_bytes);
  }
  uint64_t failure_count = 0;
  for (const Failure& failure : job.failures) failure_count += failure.count;

  const Identity& who = job.identity;
  const auto listed = [](std::string_view text) { return text.substr(0, kMaxListedText); };
  Statement(database,
            "INSERT INTO jobs VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")
      .Run(job.id, who.pid, who.namespace_pid, who.uid, who.user, listed(who.command), who.container, who.pod,
           who.pod_namespace, who.slurm_job, static_cast<int>(job.state), job.started_unix,
           job.Unix(job.as_of), job.chips.size(), peaks[Kind::kDram], peaks[Kind::kL1], peaks[Kind::kL1Small],
           peaks[Kind::kTrace], failure_count, Checksum(record), record);

  Statement insert(database, "INSERT INTO failures VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  for (const Failure& failure : job.failures) {
    std::optional<std::string_view> file, function;
    std::optional<uint32_t> line;
    if (const Frame* frame = UserFrame(job.SiteOf(failure.facts))) {
      file = listed(frame->file);
      line = frame->line;
      function = listed(frame->function);
    }
    insert.Run(job.id, job.Unix(std::max(failure.time, failure.last_time)), static_cast<int>(failure.cause),
               static_cast<int>(failure.kind), failure.requested_bytes_per_bank, failure.count,
               failure.survived, file, line, function, listed(job.SiteOf(failure.facts).scope));
  }
}

}  // namespace

class HistoryWriter::Impl {
 public:
  explicit Impl(HistoryOptions options) : options_(std::move(options)) {
    Transact([] {});  // So that the file exists, or its trouble is told, from the start.
  }

  void Record(const Snapshot& snapshot, const std::vector<PerKind<Bytes>>& crests) {
    sampler_.AddReadings(snapshot, crests);
    now_unix_ = snapshot.unix_time;
    if (std::abs(now_unix_ - flushed_unix_) >= kFlushEvery) Flush();  // The wall clock can be set back.
  }

  void RecordPeaks(const Snapshot& snapshot) { sampler_.AddPeaks(snapshot); }

  void Flush() {
    const HistorySampler::Samples samples = sampler_.Take();
    if (samples.empty()) return;
    flushed_unix_ = now_unix_;
    const bool written = Transact([&] {
      if (std::abs(now_unix_ - tidied_unix_) >= kTidyEvery) {
        ExpireSamples(*database_, now_unix_);
        MakeRoom(*database_, options_.max_bytes, 0);
        tidied_unix_ = now_unix_;
      }
      if (!upsert_) upsert_.emplace(*database_, UpsertSampleSql());
      WriteSamples(*upsert_, samples);
    });
    if (written) return Resume();
    lost_samples_ += samples.size();
  }

  bool SaveJob(const Job& job) {
    const size_t limit = options_.max_bytes / kJobShare;
    const std::string record = EncodeWithin(job, limit);
    bool refused = false;
    const bool committed = Transact([&] {
      refused = record.size() > limit || IsAnothersId(*database_, job);
      if (refused || IsSavedAsEnded(*database_, job)) return;
      Statement(*database_, "DELETE FROM jobs WHERE id = ?").Run(job.id);
      MakeRoom(*database_, options_.max_bytes, record.size());
      WriteJob(*database_, job, record);
    });
    if (refused) spdlog::warn("history: job {} is too large to keep, or has another user's id", job.id);
    if (refused || !committed) ++lost_jobs_;
    if (committed && !refused) Resume();
    return committed;
  }

  void Report(Snapshot& snapshot) const {
    snapshot.counters["history_lost_samples"] = lost_samples_;
    snapshot.counters["history_lost_jobs"] = lost_jobs_;
    if (!trouble_.empty()) snapshot.notices.push_back(trouble_);
  }

 private:
  template <typename Work>
  bool Transact(const Work& work) {
    try {
      if (database_ && database_->HasMoved()) Close();  // Else we would write where nobody can read.
      if (!database_) database_ = OpenHistory(options_.path);
      database_->Execute("BEGIN IMMEDIATE");
      work();
      database_->Execute("COMMIT");
      return true;
    } catch (const Error& error) {
      // Closing rolls back, and the next attempt finds a file that was mended or removed meanwhile.
      Close();
      const bool first = trouble_.empty();
      trouble_ = std::string("history has stopped, and live figures go on: ") + error.what();
      if (first) spdlog::warn("{}", trouble_);
      return false;
    }
  }

  void Close() {
    upsert_.reset();
    database_.reset();
  }

  void Resume() {
    if (!trouble_.empty()) spdlog::info("history has resumed");
    trouble_.clear();
  }

  HistoryOptions options_;
  std::unique_ptr<Database> database_;
  std::optional<Statement> upsert_;
  HistorySampler sampler_;
  Nanos now_unix_ = 0, flushed_unix_ = 0, tidied_unix_ = 0;
  uint64_t lost_samples_ = 0, lost_jobs_ = 0;
  std::string trouble_;  // Empty while all is well.
};

HistoryWriter::HistoryWriter(HistoryOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
HistoryWriter::~HistoryWriter() { impl_->Flush(); }
void HistoryWriter::Record(const Snapshot& snapshot, const std::vector<PerKind<Bytes>>& crests) {
  impl_->Record(snapshot, crests);
}
void HistoryWriter::RecordPeaks(const Snapshot& snapshot) { impl_->RecordPeaks(snapshot); }
bool HistoryWriter::SaveJob(const Job& job) { return impl_->SaveJob(job); }
void HistoryWriter::Flush() { impl_->Flush(); }
void HistoryWriter::Report(Snapshot& snapshot) const { impl_->Report(snapshot); }

}  // namespace ttmem
