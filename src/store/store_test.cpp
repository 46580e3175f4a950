#include <gtest/gtest.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <random>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "codec/codec.h"
#include "store/event_block.h"
#include "store/history.h"
#include "store/run_file.h"

namespace ttmem {
namespace {

constexpr Nanos kHour = 3600 * kSecond, kNoon = 1'800'000'000 / 86400 * 24 * kHour + 12 * kHour;

Job MakeJob(const std::string& id, int32_t pid = 100, uint32_t uid = 1000, Nanos ended_unix = kNoon) {
  Job job = {.id = id,
             .identity = {.pid = pid, .uid = uid, .user = "ana", .command = "python serve.py"},
             .state = JobState::kExited,
             .started_unix = ended_unix - kSecond,
             .as_of = kSecond};
  job.chips.resize(1);
  job.footprints.resize(1);
  job.footprints[0].memory[Kind::kDram].peak_bytes = 4096;
  job.pools.push_back({.chips = {0}, .capacity_bytes_per_bank = 1 << 20});
  job.facts.push_back({{{{.file = "model.py", .line = 88, .function = "prefill"}}, "warm-up"}});
  return job;
}

Job Failed(Job job) {
  job.failures.push_back(
      {.cause = FailureCause::kOutOfMemory, .pool = 0, .facts = 1, .time = kSecond, .count = 3});
  return job;
}

// The n-th event is at time n.
std::vector<Event> MakeEvents(Nanos first, size_t count) {
  std::vector<Event> events;
  events.reserve(count);
  for (Nanos n = first; events.size() < count; ++n) {
    events.push_back({.time = n, .facts = 1, .address = static_cast<Bytes>(n) * 64, .bytes_per_bank = 64});
  }
  return events;
}

// Fails unless they are those of MakeEvents(0, …).
Nanos CountEvents(const Run& run, size_t job = 0) {
  Nanos count = 0, wrong = 0;
  run.read_events(job, [&](std::span<const Event> events) {
    for (const Event& event : events)
      wrong += event.time != count || event.address != static_cast<Bytes>(count) * 64, ++count;
  });
  EXPECT_EQ(wrong, 0);
  return count;
}

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_ERROR(action, words) EXPECT_PRED_FORMAT2(testing::IsSubstring, words, ErrorOf([&] { action; }))

// Runs `work` in a child, which calls its argument after each step, and kills it a random time after the
// first. Returns the number of steps that it finished.
size_t KillDuring(const std::function<void(const std::function<void()>&)>& work) {
  int ends[2];
  EXPECT_EQ(pipe(ends), 0);
  const Fd steps(ends[0]);
  const pid_t child = fork();
  if (child == 0) {
    work([&] { WriteAll(ends[1], "."); });
    _exit(0);
  }
  close(ends[1]);
  const size_t first = ReadAll(steps.get(), 1)->size();
  usleep(std::random_device{}() % 8000);
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  return first + ReadAll(steps.get(), 1 << 20)->size();
}

class StoreTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    path_ = folder_ + "/a ?#%.db";
  }

  void TearDown() override {
    for (const auto& [name, content] : Files()) unlink((folder_ + "/" + name).c_str());
    rmdir(folder_.c_str());
  }

  std::map<std::string, std::string> Files() const {
    std::map<std::string, std::string> files;
    const auto names = ListFolder(folder_);
    for (const std::string& name : *names) files[name] = ReadFile(folder_ + "/" + name).value_or("");
    return files;
  }

  void Sql(const char* sql) const {
    sqlite3* database = nullptr;
    ASSERT_EQ(sqlite3_open(path_.c_str(), &database), SQLITE_OK);
    EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK) << sqlite3_errmsg(database);
    sqlite3_close(database);
  }

  std::string folder_ = testing::TempDir() + "ttmem-store-XXXXXX", path_;
};

TEST(EventBlock, KeepsExtremeValuesAndTimesThatGoBack) {
  const std::vector<Event> events = {
      {INT64_MAX, EventType::kGap, UINT32_MAX, UINT32_MAX, UINT64_MAX, UINT64_MAX},
      {INT64_MIN, EventType::kFree, 1, 2, 3, 4}};
  const std::string block = PackEvents(events);
  std::vector<Event> read;
  ASSERT_TRUE(UnpackEvents(block, read));
  ASSERT_EQ(read.size(), 2u);
  const auto fields = [](const Event& e) {
    return std::tie(e.time, e.type, e.pool, e.facts, e.address, e.bytes_per_bank);
  };
  EXPECT_EQ(fields(read[0]), fields(events[0]));
  EXPECT_EQ(fields(read[1]), fields(events[1]));
  EXPECT_FALSE(UnpackEvents(block.substr(0, block.size() - 1), read));
  EXPECT_FALSE(UnpackEvents(PackEvents(MakeEvents(0, kMaxBlockEvents + 1)), read));
}

class RunFile : public StoreTest {
 protected:
  void WriteRun() const {
    RunWriter writer(path_, "python 'it''s.py'");
    writer.AddEvents("a", MakeEvents(0, 20000));
    writer.SaveJob(Failed(MakeJob("a")));
    writer.Finish(3);
  }

  void ExpectRefused(const char* words) const {
    const auto before = Files();
    EXPECT_ERROR(CountEvents(ReadRunFile(path_)), words);
    EXPECT_TRUE(Files() == before);
  }
};

TEST_F(RunFile, IsOneFileThatGivesBackWhatWasWritten) {
  WriteRun();
  const ttmem::Run run = ReadRunFile(path_);
  EXPECT_EQ(run.command, "python 'it''s.py'");
  EXPECT_EQ(run.exit_status, 3);
  EXPECT_TRUE(run.unseen.empty());
  ASSERT_EQ(run.jobs.size(), 1u);
  EXPECT_EQ(Encode(run.jobs[0]), Encode(Failed(MakeJob("a"))));
  EXPECT_EQ(CountEvents(run), 20000);
  EXPECT_EQ(Files().size(), 1u);
}

TEST_F(RunFile, KeepsJobsApartInOrderOfTheirStart) {
  Job late = MakeJob("a");
  late.started = 5;
  RunWriter writer(path_, "");
  for (Nanos n = 0; n < 3; ++n) {
    writer.AddEvents("a", MakeEvents(n, 1));
    writer.AddEvents("b", MakeEvents(2 * n, 2));
    writer.SaveJob(late);
    writer.SaveJob(MakeJob("b"));
    writer.Commit();
  }
  const ttmem::Run run = ReadRunFile(path_);
  writer.Finish(0);  // A reader does not stop it.
  ASSERT_EQ(run.jobs.size(), 2u);
  EXPECT_FALSE(run.unseen.empty());
  EXPECT_EQ(CountEvents(run, 0), 6);
  EXPECT_EQ(CountEvents(run, 1), 3);
  EXPECT_TRUE(ReadRunFile(path_).unseen.empty());
}

TEST_F(RunFile, DropsEventsThatNameUnsavedPoolsOrSites) {
  std::vector<Event> events = MakeEvents(0, 5);
  events[3].pool = 1;
  events[4].facts = 2;
  RunWriter writer(path_, "");
  writer.AddEvents("a", events);
  writer.SaveJob(MakeJob("a"));
  writer.Finish(std::nullopt);
  EXPECT_EQ(CountEvents(ReadRunFile(path_)), 3);
}

TEST_F(RunFile, HasEveryCommitWheneverItsWriterIsKilled) {
  constexpr Nanos kBatch = 1500;
  for (int round = 0; round < 40; ++round) {
    const Nanos commits = KillDuring([&](const auto& step) {
      RunWriter writer(path_, "job");
      for (Nanos n = 0; n <= round % 10; ++n) {
        writer.AddEvents("a", MakeEvents(n * kBatch, kBatch));
        writer.SaveJob(MakeJob("a"));
        writer.Commit();
        step();
      }
      writer.Finish(0);
    });
    if (round % 2 == 0) unlink((path_ + "-shm").c_str());  // As after a copy to another machine.
    auto before = Files();
    const Nanos count = CountEvents(ReadRunFile(path_));
    EXPECT_TRUE(count == commits * kBatch || count == (commits + 1) * kBatch)
        << count << " in round " << round;
    auto after = Files();
    for (auto* files : {&before, &after}) {
      if (const auto index = files->find("a ?#%.db-shm"); index != files->end()) index->second.clear();
    }
    EXPECT_TRUE(before == after) << "round " << round;
  }
}

TEST_F(RunFile, OfVersion1StaysReadable) {
  const ttmem::Run run = ReadRunFile("src/store/testdata/v1.ttmem");
  ASSERT_EQ(run.jobs.size(), 1u);
  const Job& job = run.jobs[0];
  ASSERT_EQ(job.failures.size(), 1u);
  EXPECT_EQ(job.SiteOf(job.failures[0].facts).frames.front().line, 88u);
  EXPECT_EQ(job.footprints.at(0).memory[Kind::kDram].peak_bytes, 4096u);
  EXPECT_EQ(CountEvents(run), 100);
}

TEST_F(RunFile, ReplacesOnlyAnEmptyFileOrARunThatIsNotBeingWritten) {
  WriteFile(path_, "print('my script')\n");
  EXPECT_ERROR(RunWriter(path_, ""), "is not a ttmem run file");
  EXPECT_EQ(ReadFile(path_), "print('my script')\n");
  EXPECT_ERROR(RunWriter(folder_, ""), "is not a ttmem run file");
  EXPECT_ERROR(RunWriter(folder_ + "/none/run", ""), "No such file or directory");
  WriteFile(path_, "");
  WriteRun();
  const RunWriter second(path_, "second");
  EXPECT_EQ(ReadRunFile(path_).command, "second");
  EXPECT_ERROR(RunWriter(path_, ""), "is in use");
}

TEST_F(RunFile, Missing) { ExpectRefused("No such file or directory"); }

TEST_F(RunFile, Empty) {
  WriteFile(path_, "");
  ExpectRefused("is not a ttmem run file");
}

TEST_F(RunFile, OfAnotherProgram) {
  Sql("PRAGMA journal_mode = WAL; CREATE TABLE run(command)");
  ExpectRefused("is not a ttmem run file");
  EXPECT_ERROR(RunWriter(path_, ""), "is not a ttmem run file");
}

TEST_F(RunFile, Newer) {
  WriteRun();
  Sql("PRAGMA user_version = 2");
  ExpectRefused("use a newer ttmem");
}

TEST_F(RunFile, Truncated) {
  WriteRun();
  ASSERT_EQ(truncate(path_.c_str(), 50000), 0);
  ExpectRefused("is damaged");
}

TEST_F(RunFile, WithAChangedFigure) {
  WriteRun();
  Sql("UPDATE jobs SET record = replace(record, '4096', '4097')");
  ExpectRefused("is damaged: a job fails its checksum");
}

TEST_F(RunFile, WithAChangedEvent) {
  WriteRun();
  std::string bytes = *ReadFile(path_);
  bytes[bytes.size() / 2 + 100] ^= 1;
  WriteFile(path_, bytes);
  ExpectRefused("is damaged: a block of events");
}

TEST_F(RunFile, WithAnEndlessViewForATable) {
  WriteRun();
  Sql("DROP TABLE jobs; CREATE VIEW jobs AS WITH RECURSIVE r(checksum, record) AS "
      "(SELECT 1, 1 UNION ALL SELECT * FROM r) SELECT * FROM r WHERE checksum = 0");
  ExpectRefused("is damaged");
}

Snapshot SnapshotAt(Nanos unix_time, Bytes dram, size_t chips = 1) {
  Snapshot snapshot = {.unix_time = unix_time};
  for (size_t n = 0; n < chips; ++n) {
    snapshot.chips.push_back({.id = "c" + std::to_string(n)});
    snapshot.chips.back().footprint.memory[Kind::kDram].used_bytes = dram;
  }
  return snapshot;
}

class History : public StoreTest {
 protected:
  Past Query(Nanos period, Nanos until_unix) const {
    return HistoryReader(path_).Query({.period = period, .until_unix = until_unix});
  }

  std::vector<Bytes> Dram(Nanos period, Nanos until_unix) const {
    std::vector<Bytes> values;
    for (const ChipPast& chip : Query(period, until_unix).chips) {
      for (const Sample& sample : chip.samples) values.push_back(*sample.used_bytes[Kind::kDram]);
    }
    return values;
  }
};

TEST_F(History, KeepsEachIntervalsMaximumAcrossRestarts) {
  HistoryWriter({path_}).Record(SnapshotAt(kNoon, 10));
  HistoryWriter({path_}).Record(SnapshotAt(kNoon + kSecond, 90));
  HistoryWriter({path_}).Record(SnapshotAt(kNoon + kSecond + kMillisecond, 20));
  HistoryWriter({path_}).Record(SnapshotAt(kNoon + 31 * kSecond, 30));
  EXPECT_EQ(Dram(60 * kSecond, kNoon + 40 * kSecond), (std::vector<Bytes>{10, 90, 30}));
  EXPECT_EQ(Dram(kHour, kNoon + 40 * kSecond), (std::vector<Bytes>{90, 30}));
  EXPECT_EQ(Dram(48 * kHour, kNoon + 40 * kSecond), (std::vector<Bytes>{90}));
}

TEST_F(History, KeepsOldSamplesOnlyCoarsely) {
  HistoryWriter({path_}).Record(SnapshotAt(kNoon, 90));
  HistoryWriter({path_}).Record(SnapshotAt(kNoon + 72 * kHour, 10));
  EXPECT_EQ(Dram(60 * kSecond, kNoon), (std::vector<Bytes>{90}));
  EXPECT_EQ(Query(60 * kSecond, kNoon).interval, 900 * kSecond);
  sqlite3* database = nullptr;
  sqlite3_open(path_.c_str(), &database);
  const char* kExpired = "DELETE FROM samples WHERE seconds < 900 AND dram = 90";
  EXPECT_EQ(sqlite3_exec(database, kExpired, nullptr, nullptr, nullptr), SQLITE_OK);
  EXPECT_EQ(sqlite3_changes(database), 0);
  sqlite3_close(database);
  EXPECT_EQ(Dram(96 * kHour, kNoon + 72 * kHour), (std::vector<Bytes>{90, 10}));
}

TEST_F(History, LeavesUnknownAndStaleReadingsUnknown) {
  Snapshot snapshot = SnapshotAt(kNoon, 1, 2);
  snapshot.chips[0].telemetry = {.state = TelemetryState::kOk, .temperature_celsius = 42.5};
  snapshot.chips[1].telemetry = {.state = TelemetryState::kStale, .temperature_celsius = 60};
  HistoryWriter({path_}).Record(snapshot);
  HistoryWriter({path_}).Record(SnapshotAt(kNoon, 1, 2));
  const Past past = Query(kHour, kNoon);
  EXPECT_EQ(past.chips.at(0).samples.at(0).temperature_celsius, 42.5);
  EXPECT_FALSE(past.chips.at(0).samples.at(0).used_bytes[Kind::kL1]);
  EXPECT_FALSE(past.chips.at(1).samples.at(0).temperature_celsius);
}

TEST_F(History, SeesASpikeBetweenSnapshotsButNotAnOldPeak) {
  HistoryWriter writer({path_});
  Nanos now = kNoon;
  for (const Bytes peak : {500, 500, 700, 700}) {
    Snapshot snapshot = SnapshotAt(now += kSecond, 10);
    snapshot.processes.push_back({.job_id = "a", .started_unix = kNoon - kHour, .chips = {{}}});
    snapshot.processes[0].chips[0].footprint.memory[Kind::kDram].peak_bytes = peak;
    writer.Record(snapshot);
  }
  writer.Flush();
  EXPECT_EQ(Dram(60 * kSecond, now), (std::vector<Bytes>{10, 10, 700, 10}));
}

TEST_F(History, FindsTheLatestJobOfEachKind) {
  HistoryWriter writer({path_});
  Job running = Failed(MakeJob("a", 100, 1000, kNoon - 3 * kSecond));
  running.state = JobState::kRunning;
  ASSERT_TRUE(writer.SaveJob(running));
  EXPECT_TRUE(Query(kHour, kNoon).jobs.empty());
  writer.SaveJob(Failed(MakeJob("a", 100, 1000, kNoon - 3 * kSecond)));
  writer.SaveJob(MakeJob("b", 100, 1000, kNoon - 2 * kSecond));
  writer.SaveJob(Failed(MakeJob("c", 200, 1001, kNoon - kSecond)));

  HistoryReader reader(path_);
  EXPECT_EQ(Encode(*reader.JobById("b")), Encode(MakeJob("b", 100, 1000, kNoon - 2 * kSecond)));
  EXPECT_EQ(reader.JobByPid(100)->id, "b");
  EXPECT_EQ(reader.LatestJob(1000)->id, "b");
  EXPECT_EQ(reader.LatestJob(std::nullopt)->id, "c");
  EXPECT_EQ(reader.LatestFailedJob(1000)->id, "a");
  EXPECT_FALSE(reader.JobByPid(300) || reader.LatestFailedJob(0));

  const Past past = reader.Query({.until_unix = kNoon, .failures_of = 1000, .limit = 2});
  ASSERT_EQ(past.jobs.size(), 2u);
  EXPECT_TRUE(past.more_jobs && !past.more_failures);
  EXPECT_EQ(past.jobs[0].id, "c");
  EXPECT_EQ(past.jobs[0].peak_bytes[Kind::kDram], 4096u);
  EXPECT_EQ(past.jobs[0].failure_count, 3u);
  ASSERT_EQ(past.failures.size(), 1u);
  EXPECT_EQ(past.failures[0].site->line, 88u);
  EXPECT_EQ(past.failures[0].scope, "warm-up");
}

TEST_F(History, LetsNoUserReplaceAnothersJob) {
  HistoryWriter writer({path_});
  writer.SaveJob(MakeJob("a", 100, 1000));
  writer.SaveJob(MakeJob("a", 200, 1001));
  EXPECT_EQ(HistoryReader(path_).JobById("a")->identity.pid, 100);
  Snapshot status;
  writer.Report(status);
  EXPECT_EQ(status.counters["history_lost_jobs"], 1u);
}

TEST_F(History, StaysWithinItsSizeAndKeepsTheNewest) {
  constexpr Bytes kLimit = 512 << 10;
  Nanos now = kNoon;
  {
    HistoryWriter writer({path_, kLimit});
    for (int n = 0; n < 200; ++n) {
      writer.Record(SnapshotAt(now += 30 * kSecond, n, 32));
      Job job = Failed(MakeJob(std::to_string(n), n, 1000, now));
      job.identity.command.assign(8000, 'x');
      ASSERT_TRUE(writer.SaveJob(job));
    }
    Job huge = MakeJob("huge", 1, 1000, now);
    huge.buffers.resize(20000);
    ASSERT_TRUE(writer.SaveJob(huge));
  }
  EXPECT_LE(ReadFile(path_)->size(), kLimit);
  HistoryReader reader(path_);
  EXPECT_TRUE(reader.JobById("190") && !reader.JobById("0"));
  EXPECT_NE(reader.JobById("huge")->losses.notice.find("no room"), std::string::npos);
  EXPECT_EQ(Dram(kSecond, now), std::vector<Bytes>(32, 199));
}

TEST_F(History, LosesAtMostSecondsWheneverItsWriterIsKilled) {
  for (int round = 0; round < 50; ++round) {
    const Nanos start = kNoon + round * 24 * kHour;
    const Nanos steps = KillDuring([&](const auto& step) {
      HistoryWriter writer({path_});
      for (Nanos n = 1; n < 500; ++n) {
        writer.Record(SnapshotAt(start + n * kSecond, n));
        if (n % 3 == 0) writer.SaveJob(MakeJob(std::to_string(start + n), 1, 1, start + n * kSecond));
        step();
      }
    });
    const Past past = Query(900 * kSecond, start + 900 * kSecond);
    EXPECT_GE(std::ssize(past.chips.at(0).samples), steps - 2);
    EXPECT_GE(std::ssize(past.jobs), std::min<Nanos>(steps / 3, 100));
  }
}

TEST_F(History, CountsWhatItCannotWriteAndResumes) {
  HistoryWriter writer({path_});
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit none = {0, usual.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &none);
  writer.Record(SnapshotAt(kNoon, 1));
  const bool saved = writer.SaveJob(MakeJob("a"));
  setrlimit(RLIMIT_FSIZE, &usual);

  Snapshot stopped, resumed;
  writer.Report(stopped);
  EXPECT_FALSE(saved);
  EXPECT_EQ(stopped.notices.size(), 1u);
  EXPECT_EQ(stopped.counters["history_lost_samples"], 1u);
  EXPECT_EQ(stopped.counters["history_lost_jobs"], 1u);
  writer.Record(SnapshotAt(kNoon + 5 * kSecond, 2));
  writer.Report(resumed);
  EXPECT_TRUE(resumed.notices.empty());
  EXPECT_EQ(Dram(60 * kSecond, kNoon + 5 * kSecond), (std::vector<Bytes>{1, 1, 1, 1, 2}));
}

TEST_F(History, StartsAnewIfItsFileIsRemoved) {
  HistoryWriter writer({path_});
  writer.SaveJob(MakeJob("a"));
  ASSERT_EQ(unlink(path_.c_str()), 0);
  EXPECT_TRUE(writer.SaveJob(MakeJob("b")));
  HistoryReader reader(path_);
  EXPECT_TRUE(reader.JobById("b") && !reader.JobById("a"));
}

TEST_F(History, LeavesAFileThatIsNotItsOwn) {
  WriteFile(path_, "my notes");
  EXPECT_FALSE(HistoryWriter({path_}).SaveJob(MakeJob("a")));
  EXPECT_ERROR(Query(kHour, kNoon), "is not a ttmem history");
  EXPECT_EQ(ReadFile(path_), "my notes");
}

TEST_F(History, IsPrivateToItsOwner) {
  HistoryWriter writer({path_});
  writer.SaveJob(MakeJob("a"));
  for (const auto& [name, content] : Files()) {
    struct stat status{};
    ASSERT_EQ(stat((folder_ + "/" + name).c_str(), &status), 0);
    EXPECT_EQ(status.st_mode & 077, 0u) << name;
  }
}

}  // namespace
}  // namespace ttmem
