#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "codec/codec.h"
#include "store/history.h"
#include "store/history_format.h"

namespace ttmem {
namespace {

constexpr int64_t kMaxSamples = 1000;  // For each chip, unless even the coarsest tier has more.
constexpr int kAfterIdentity = 11;

// Of the row of `jobs` that is being read. Version 1 has none.
std::string ShareColumn(const Database& database, std::string_view name) {
  return database.version() == 1 ? "NULL"
                                 : fmt::format("(SELECT {} FROM shares WHERE shares.id = jobs.id)", name);
}

std::string IdentityColumns(const Database& database) {
  return "id, pid, namespace_pid, uid, user, command, container, pod, pod_namespace, slurm_job, " +
         ShareColumn(database, "program");
}

Identity ReadIdentity(const Statement& row) {
  const auto text = [&](int column) { return std::string(row.Text(column)); };
  Identity identity = {.pid = row.Get<int32_t>(1),
                       .namespace_pid = row.Get<int32_t>(2),
                       .uid = row.Get<uint32_t>(3),
                       .user = text(4),
                       .container = text(6),
                       .pod = text(7),
                       .pod_namespace = text(8),
                       .slurm_job = text(9),
                       .program = text(10)};
  identity.SetCommand(row.Text(5));
  return identity;
}

// Whatever is dated later was recorded by a wrong clock, or is read by one.
Nanos Present(Nanos at_least = 0) { return std::max(UnixNow(), at_least) + kClockMargin; }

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

// Whether a coarser tier shows that this one has let go of samples of the period. No clock has a say in that.
bool HasLostPart(const Database& database, const Tier& tier, const Past& past) {
  Statement older(database,
                  "SELECT 1 FROM samples WHERE seconds = ?2 AND start > ?3 - ?2 AND start <= ?4 AND "
                  "start + ?2 <= (SELECT min(start) FROM samples WHERE seconds = ?1)");
  return std::any_of(kTiers.begin(), kTiers.end(), [&](const Tier& coarser) {
    return coarser.seconds > tier.seconds &&
           older.Bind(tier.seconds, coarser.seconds, past.since_unix / kSecond, past.until_unix / kSecond)
               .Next();
  });
}

// The finest that still reaches back far enough, and does not give too many samples.
const Tier& TierFor(const Database& database, const Past& past) {
  const int64_t period = (past.until_unix - past.since_unix) / kSecond;
  for (const Tier& tier : kTiers) {
    if (period <= tier.seconds * kMaxSamples && !HasLostPart(database, tier, past)) return tier;
  }
  return kTiers.back();
}

void ReadSamples(const Database& database, const HistoryQuery& query, Past& past) {
  const int64_t seconds = TierFor(database, past).seconds;
  past.interval = seconds * kSecond;
  Statement rows(database,
                 "SELECT chip, start, dram, l1, l1_small, trace, temperature_celsius, power_watts, aiclk_mhz "
                 "FROM samples WHERE seconds = ?1 AND start > ?2 - ?1 AND start <= ?3 "
                 "AND (?4 IN ('', chip) OR instr(chip, ?4 || '@') = 1) "
                 "ORDER BY start");
  std::map<std::string, std::vector<Sample>> chips;
  for (rows.Bind(seconds, past.since_unix / kSecond, past.until_unix / kSecond, query.chip); rows.Next();) {
    chips[std::string(rows.Text(0))].push_back({.start_unix = rows.Integer(1) * kSecond,
                                                .used_bytes = ReadPerKind(rows, 2),
                                                .temperature_celsius = rows.Get<double>(6),
                                                .power_watts = rows.Get<double>(7),
                                                .aiclk_mhz = rows.Get<uint32_t>(8)});
  }
  for (auto& [key, samples] : chips)
    past.chips.push_back({key.substr(0, key.find('@')), key, std::move(samples)});
  if (database.version() == 1) return;
  Statement remote(database, "SELECT 1 FROM remote_chips WHERE id = ?");
  for (ChipPast& chip : past.chips) chip.remote = remote.Bind(chip.id).Next();
}

void ReadJobs(const Database& database, const HistoryQuery& query, Past& past) {
  Statement rows(database,
                 fmt::format("SELECT {}, state, started, ended, chips, failure_count, dram, l1, l1_small, "
                             "trace, (SELECT total(count) FROM failures WHERE job = id), {}, {} "
                             "FROM jobs WHERE ended BETWEEN ? AND ? AND state != ? ORDER BY ended DESC",
                             IdentityColumns(database), ShareColumn(database, "peak_quality"),
                             ShareColumn(database, "hazards")));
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
    PastJob& job = past.jobs.back();
    const auto listed = static_cast<uint64_t>(rows.Integer(kAfterIdentity + 9));
    job.unlisted_failures = job.failure_count - std::min(job.failure_count, listed);
    job.hazard_count = rows.Get<uint64_t>(kAfterIdentity + 11);
    if (const auto quality = rows.Get<int64_t>(kAfterIdentity + 10))
      job.peak_quality = ReadEnum(database, *quality, Quality::kUntracked);
  }
}

void ReadFailures(const Database& database, const HistoryQuery& query, Past& past) {
  Statement rows(database,
                 fmt::format("SELECT {}, time, cause, kind, requested_bytes_per_bank, count, survived, "
                             "file, line, function, scope, {} FROM failures JOIN jobs ON id = job "
                             "WHERE time BETWEEN ?1 AND ?2 AND (?3 IS NULL OR uid = ?3) ORDER BY time DESC",
                             IdentityColumns(database), database.version() > 1 ? "verdict" : "NULL"));
  rows.Bind(past.since_unix, past.until_unix, query.failures_of);
  while (rows.Next()) {
    past.more_failures = past.failures.size() == query.limit;
    if (past.more_failures) break;
    PastFailure failure = {.job_id = std::string(rows.Text(0)),
                           .identity = ReadIdentity(rows),
                           .unix_time = rows.Integer(kAfterIdentity),
                           .cause = ReadEnum(database, rows.Integer(kAfterIdentity + 1), kLastFailureCause),
                           .verdict = std::string(rows.Text(kAfterIdentity + 10)),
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

// The counts are of all time, and are told if the latest loss lies in the period or after it.
void ReadLosses(const Database& database, Past& past) {
  if (database.version() == 1) return;
  Statement rows(database,
                 "SELECT loss, uid, user, count, time FROM losses WHERE count > 0 AND time >= ? "
                 "ORDER BY loss, count DESC");
  for (rows.Bind(past.since_unix); rows.Next();) {
    const std::string user =
        rows.Text(2).empty() ? fmt::format("uid {}", rows.Integer(1)) : std::string(rows.Text(2));
    const std::string jobs = Counted(rows.Integer(3), "job") + " of " + user,
                      time = FormatTime(rows.Integer(4));
    past.notices.push_back(
        ReadEnum(database, rows.Integer(0), Loss::kUnrecorded) == Loss::kEvicted
            ? fmt::format("{} had to make room, most recently at {}; history.max_size sets how much is kept",
                          jobs, time)
            : fmt::format("{} could not be recorded, as last noticed at {}: ledgers were removed before a "
                          "daemon had read them",
                          jobs, time));
  }
}

void NoteFutureJobs(const Database& database, Past& past) {
  Statement future(database, "SELECT count(*) FROM jobs WHERE ended > ?");
  if (!future.Bind(Present(past.until_unix)).Next() || future.Integer(0) == 0) return;
  past.notices.push_back(
      fmt::format("the list leaves out {} dated in the future; the clock was wrong, or is now",
                  Counted(future.Integer(0), "job")));
}

// Of the jobs that `clauses` gives, the last by the column `time`. Those of the future come behind all
// others.
template <typename Key>
std::optional<Job> FindJob(const Database& database, std::string_view clauses, const Key& key,
                           std::string_view time = "ended") {
  // Only the chosen row's record is read, since records are large.
  Statement row(database, fmt::format("SELECT checksum, record FROM jobs WHERE id = (SELECT id FROM jobs {0} "
                                      "ORDER BY {1} > ?2, {1} DESC LIMIT 1)",
                                      clauses, time));
  if (!row.Bind(key, Present()).Next()) return std::nullopt;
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
  ReadLosses(*database_, past);
  NoteFutureJobs(*database_, past);
  return past;
}

std::optional<Job> HistoryReader::JobById(const std::string& id) {
  return FindJob(*database_, "WHERE id = ?1", id);
}

std::optional<Job> HistoryReader::JobByPid(int32_t pid) { return FindJob(*database_, "WHERE pid = ?1", pid); }

std::optional<Job> HistoryReader::LatestJob(std::optional<uint32_t> uid) {
  return FindJob(*database_, "WHERE ?1 IS NULL OR uid = ?1", uid);
}

std::optional<Job> HistoryReader::LatestFailedJob(std::optional<uint32_t> uid) {
  return FindJob(*database_, "JOIN failures ON job = id WHERE ?1 IS NULL OR uid = ?1", uid, "time");
}

}  // namespace ttmem
