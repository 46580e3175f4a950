#include <fmt/core.h>

#include "base/files.h"
#include "codec/codec.h"
#include "store/history.h"
#include "store/history_format.h"

namespace ttmem {
namespace {

constexpr int64_t kMaxSamples = 1000;  // For each chip, unless even the coarsest tier has more.
constexpr const char* kIdentityColumns =
    "id, pid, namespace_pid, uid, user, command, container, pod, pod_namespace, slurm_job";
constexpr int kAfterIdentity = 10;

Identity ReadIdentity(const Statement& row) {
  const auto text = [&](int column) { return std::string(row.Text(column)); };
  return {.pid = row.Get<int32_t>(1),
          .namespace_pid = row.Get<int32_t>(2),
          .uid = row.Get<uint32_t>(3),
          .user = text(4),
          .command = text(5),
          .container = text(6),
          .pod = text(7),
          .pod_namespace = text(8),
          .slurm_job = text(9)};
}

PerKind<std::optional<Bytes>> ReadPerKind(const Statement& row, int column) {
  PerKind<std::optional<Bytes>> bytes;
  for (const Kind kind : kKinds) bytes[kind] = row.Get<Bytes>(column++);
  return bytes;
}

template <typename Enum>
Enum ReadEnum(const Database& database, int64_t value, Enum last) {
  if (value < 0 || value > static_cast<int64_t>(last)) throw database.Damaged("it holds an unknown code");
  return static_cast<Enum>(value);
}

// The finest that still reaches back far enough, and does not give too many samples.
const Tier& TierFor(const Database& database, Nanos period, Nanos since_unix) {
  Statement newest(database, "SELECT max(start) FROM samples WHERE seconds = 1");
  const int64_t age = newest.Next() ? newest.Integer(0) - since_unix / kSecond : 0;
  for (const Tier& tier : kTiers) {
    if (period / kSecond <= tier.seconds * kMaxSamples && age <= tier.kept_seconds) return tier;
  }
  return kTiers.back();
}

void ReadSamples(const Database& database, const HistoryQuery& query, Past& past) {
  const int64_t seconds = TierFor(database, query.period, past.since_unix).seconds;
  past.interval = seconds * kSecond;
  Statement rows(database,
                 "SELECT chip, start, dram, l1, l1_small, trace, temperature_celsius, power_watts, aiclk_mhz "
                 "FROM samples WHERE seconds = ?1 AND start > ?2 - ?1 AND start <= ?3 AND ?4 IN ('', chip) "
                 "ORDER BY start");
  std::map<std::string, std::vector<Sample>> chips;
  for (rows.Bind(seconds, past.since_unix / kSecond, past.until_unix / kSecond, query.chip); rows.Next();) {
    chips[std::string(rows.Text(0))].push_back({.start_unix = rows.Integer(1) * kSecond,
                                                .used_bytes = ReadPerKind(rows, 2),
                                                .temperature_celsius = rows.Get<double>(6),
                                                .power_watts = rows.Get<double>(7),
                                                .aiclk_mhz = rows.Get<uint32_t>(8)});
  }
  for (auto& [id, samples] : chips) past.chips.push_back({id, std::move(samples)});
}

void ReadJobs(const Database& database, const HistoryQuery& query, Past& past) {
  Statement rows(database,
                 fmt::format("SELECT {}, state, started, ended, chips, failure_count, dram, l1, l1_small, "
                             "trace FROM jobs WHERE ended BETWEEN ? AND ? AND state != ? ORDER BY ended DESC",
                             kIdentityColumns));
  rows.Bind(past.since_unix, past.until_unix, static_cast<int>(JobState::kRunning));
  while (rows.Next()) {
    past.more_jobs = past.jobs.size() == query.limit;
    if (past.more_jobs) break;
    past.jobs.push_back({.id = std::string(rows.Text(0)),
                         .identity = ReadIdentity(rows),
                         .state = ReadEnum(database, rows.Integer(kAfterIdentity), JobState::kKilled),
                         .started_unix = rows.Integer(kAfterIdentity + 1),
                         .ended_unix = rows.Integer(kAfterIdentity + 2),
                         .chip_count = static_cast<uint32_t>(rows.Integer(kAfterIdentity + 3)),
                         .peak_bytes = ReadPerKind(rows, kAfterIdentity + 5),
                         .failure_count = static_cast<uint64_t>(rows.Integer(kAfterIdentity + 4))});
  }
}

void ReadFailures(const Database& database, const HistoryQuery& query, Past& past) {
  Statement rows(database,
                 fmt::format("SELECT {}, time, cause, kind, requested_bytes_per_bank, count, survived, "
                             "file, line, function, scope FROM failures JOIN jobs ON id = job "
                             "WHERE time BETWEEN ?1 AND ?2 AND (?3 IS NULL OR uid = ?3) ORDER BY time DESC",
                             kIdentityColumns));
  rows.Bind(past.since_unix, past.until_unix, query.failures_of);
  while (rows.Next()) {
    past.more_failures = past.failures.size() == query.limit;
    if (past.more_failures) break;
    PastFailure failure = {
        .job_id = std::string(rows.Text(0)),
        .identity = ReadIdentity(rows),
        .unix_time = rows.Integer(kAfterIdentity),
        .cause = ReadEnum(database, rows.Integer(kAfterIdentity + 1), FailureCause::kOther),
        .kind = ReadEnum(database, rows.Integer(kAfterIdentity + 2), Kind::kTrace),
        .requested_bytes_per_bank = static_cast<Bytes>(rows.Integer(kAfterIdentity + 3)),
        .count = static_cast<uint64_t>(rows.Integer(kAfterIdentity + 4)),
        .survived = rows.Integer(kAfterIdentity + 5) != 0,
        .scope = std::string(rows.Text(kAfterIdentity + 9))};
    if (const auto line = rows.Get<uint32_t>(kAfterIdentity + 7)) {
      failure.site = {.file = std::string(rows.Text(kAfterIdentity + 6)),
                       .line = *line,
                       .function = std::string(rows.Text(kAfterIdentity + 8))};
    }
    past.failures.push_back(std::move(failure));
  }
}

template <typename Key>
std::optional<Job> FindJob(const Database& database, std::string_view clauses, const Key& key) {
  // Only the chosen row's record is read, since records are large.
  Statement row(
      database,
      fmt::format("SELECT checksum, record FROM jobs WHERE id = (SELECT id FROM jobs {} LIMIT 1)", clauses));
  if (!row.Bind(key).Next()) return std::nullopt;
  if (row.Integer(0) != Checksum(row.Text(1))) throw database.Damaged("a job fails its checksum");
  return DecodeJob(row.Text(1));
}

}  // namespace

std::string HistoryPath() { return StateFolder() + "/history.db"; }

HistoryReader::HistoryReader(const std::string& path)
    : database_(std::make_unique<Database>(path, kHistoryFormat, Database::Access::kRead)) {}

HistoryReader::~HistoryReader() = default;

Past HistoryReader::Query(const HistoryQuery& query) {
  Past past = {.since_unix = std::max<Nanos>(query.until_unix - query.period, 0),
               .until_unix = query.until_unix};
  ReadSamples(*database_, query, past);
  ReadJobs(*database_, query, past);
  ReadFailures(*database_, query, past);
  return past;
}

std::optional<Job> HistoryReader::JobById(const std::string& id) {
  return FindJob(*database_, "WHERE id = ?", id);
}

std::optional<Job> HistoryReader::JobByPid(int32_t pid) {
  return FindJob(*database_, "WHERE pid = ? ORDER BY ended DESC", pid);
}

std::optional<Job> HistoryReader::LatestJob(std::optional<uint32_t> uid) {
  return FindJob(*database_, "WHERE ?1 IS NULL OR uid = ?1 ORDER BY ended DESC", uid);
}

std::optional<Job> HistoryReader::LatestFailedJob(std::optional<uint32_t> uid) {
  return FindJob(*database_, "JOIN failures ON job = id WHERE ?1 IS NULL OR uid = ?1 ORDER BY time DESC",
                 uid);
}

}  // namespace ttmem
