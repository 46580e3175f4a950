#include "store/history.h"

#include "codec/codec.h"
#include "store/brief_record.h"
#include "store/fixture.h"
#include "store/history_format.h"

namespace ttmem {
namespace {

Snapshot SnapshotAt(Nanos unix_time, Bytes dram, size_t chips = 1) {
  Snapshot snapshot = {.unix_time = unix_time};
  for (size_t n = 0; n < chips; ++n) {
    const std::string id = "c" + std::to_string(n);
    snapshot.chips.push_back({.id = id, .key = id});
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
  constexpr Nanos kEnd = kNoon + 3 * kHour / 2;
  HistoryWriter writer({path_});
  for (Nanos now = kNoon; now <= kEnd; now += 4 * kSecond)
    writer.Record(SnapshotAt(now, now == kNoon ? 90 : 10));
  EXPECT_EQ(Query(60 * kSecond, kNoon).interval, 30 * kSecond);
  EXPECT_EQ(Dram(60 * kSecond, kNoon), (std::vector<Bytes>{90}));
  const Database database(path_, kHistoryFormat, Database::Access::kRead);
  const int64_t kept = database.Integer("SELECT count(*) FROM samples WHERE seconds = 1");
  EXPECT_TRUE(kept >= 3600 && kept <= 4200) << kept;
}

TEST_F(History, SurvivesAClockThatIsYearsWrongForAWhile) {
  constexpr Nanos kYears = 3 * 365 * 24 * kHour;
  const Nanos start = UnixNow() - 100 * kSecond;
  HistoryWriter writer({path_});
  for (Nanos n = 0; n < 60; ++n) {
    const Nanos error = n / 10 == 2 ? kYears : n / 10 == 4 ? -kYears : 0;
    writer.Record(SnapshotAt(start + n * kSecond + error, 7));
    if (n % 10 == 5) writer.SaveJob(Failed(MakeJob(std::to_string(n), 1, 1, start + n * kSecond + error)));
  }
  writer.Flush();
  const Past past = Query(200 * kSecond, start + 100 * kSecond);
  EXPECT_EQ(past.interval, kSecond);
  EXPECT_EQ(past.chips.at(0).samples.size(), 40u);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "1 job dated in the future", past.notices.at(0));
  HistoryReader reader(path_);
  for (const auto& latest : {reader.LatestJob(1), reader.LatestFailedJob(1), reader.JobByPid(1)})
    EXPECT_EQ(latest->id, "55");
}

TEST_F(History, KeepsMockChipsOfTheSameIdApart) {
  Snapshot snapshot = SnapshotAt(kNoon, 1, 3);
  snapshot.chips[0].key = "c@a";
  snapshot.chips[1].key = "c@b";
  HistoryWriter({path_}).Record(snapshot);
  const auto chips = [&](const char* name) {
    return HistoryReader(path_).Query({.until_unix = kNoon, .chip = name}).chips;
  };
  EXPECT_EQ(chips("c").size(), 2u);
  ASSERT_EQ(chips("c@b").size(), 1u);
  EXPECT_EQ(chips("c@b")[0].id + " " + chips("c@b")[0].key, "c c@b");
}

TEST_F(History, RemovesTheHeaviestUsersOldestJobsAndCountsThem) {
  HistoryWriter writer({path_, 4 << 20});
  for (int n = 0; n < 20; ++n)
    writer.SaveJob(MakeJob("light" + std::to_string(n), n, n % 2, kNoon - kSecond));
  for (int n = 0; n < 16; ++n) {
    Job job = Bulky("heavy" + std::to_string(n));
    if (n == 0) job.started_unix += 1000 * kHour;  // A date cannot save it.
    writer.SaveJob(job);
  }
  HistoryReader reader(path_);
  for (int n = 0; n < 20; ++n) EXPECT_TRUE(reader.JobById("light" + std::to_string(n)));
  EXPECT_TRUE(reader.JobById("heavy15") && !reader.JobById("heavy0"));
  const Past past = Query(1'000'000 * kHour, kNoon);
  const size_t gone = 36 - past.jobs.size();
  EXPECT_TRUE(past.notices.at(0).starts_with(std::to_string(gone) + " jobs of ana")) << past.notices[0];
  Snapshot status;
  HistoryWriter({path_}).Report(status);
  EXPECT_EQ(status.counters[Counter::kHistoryEvictedJobs], gone);
  writer.NoteRemoved(1000, {"heavy0"}, 0);
  writer.Report(status);
  EXPECT_EQ(status.counters[Counter::kHistoryUnrecordedJobs], 0u);
}

TEST_F(History, CountsEachJobThatItNeverGotOnce) {
  HistoryWriter writer({path_});
  Job running = MakeJob("running");
  running.state = JobState::kRunning;
  writer.SaveJob(running);
  writer.SaveJob(MakeJob("ended"));
  const auto count = [&] {
    Snapshot status;
    writer.Report(status);
    return status.counters[Counter::kHistoryUnrecordedJobs];
  };
  writer.NoteRemoved(1000, {"ended", "running", "lost", "late"}, 10);
  writer.NoteRemoved(1000, {"lost"}, 0);
  EXPECT_EQ(count(), 13u);
  writer.SaveJob(MakeJob("late"));
  EXPECT_EQ(count(), 12u);
  EXPECT_TRUE(Query(kHour, UnixNow()).notices.at(0).starts_with("12 jobs of ana could not be recorded"));
}

TEST_F(History, KeepsFailuresThatTheLedgerHasDropped) {
  HistoryWriter writer({path_});
  Job job = MakeJob("a");
  job.state = JobState::kRunning;
  job.failures = {{.time = 1}, {.time = 2}};
  writer.SaveJob(job);
  job.state = JobState::kExited;
  job.failures = {{.time = 2, .last_time = 8, .count = 5}, {.time = 9}};
  job.losses.dropped_failures = 4;
  writer.SaveJob(job);
  const Past past = Query(kHour, kNoon);
  EXPECT_EQ(past.failures.size(), 3u);
  EXPECT_EQ(past.jobs.at(0).failure_count, 10u);
  EXPECT_EQ(past.jobs.at(0).unlisted_failures, 3u);
}

Job Crowded(size_t buffers, FactsId sites) {
  Job job = Failed(MakeJob("a"));
  const Stack frames = job.SiteOf(1).frames;
  job.timeline = {.interval = 1, .steps = {{}}};
  for (FactsId id = 2; id < sites; ++id) {
    job.facts.push_back({{frames, "request " + std::to_string(id)}});
    job.timeline.steps[0].sites.push_back({.facts = id, .after = id * 64, .high = id * 64});
    if (id % 10 == 0) job.pools[0].at_peak.push_back({id, 1, id});
  }
  for (size_t n = 0; n < buffers; ++n)
    job.buffers.push_back(
        {0, static_cast<FactsId>(n % sites), n * 4096, 4096, 4000, static_cast<Nanos>(n * 999)});
  job.failures[0].facts = sites - 1;
  return job;
}

TEST_F(History, KeepsAMillionBuffersOfAHundredThousandSitesWhole) {
  ASSERT_TRUE(HistoryWriter({path_}).SaveJob(Crowded(1'000'000, 100'000)));
  const Job job = *HistoryReader(path_).JobById("a");
  EXPECT_EQ(job.buffers.size(), 1'000'000u);
  EXPECT_EQ(job.facts.size(), 100'000u);
}

TEST(BriefRecord, GivesUpDetailInStepsAndKeepsThePeak) {
  Job job = Crowded(5000, 5000);
  job.failures[0].buffers = job.buffers;
  int steps = 0;
  for (std::string record = Encode(job), shorter; (shorter = EncodeWithin(job, record.size() - 1)) != record;
       record = shorter) {
    const Job brief = DecodeJob(shorter);
    ++steps;
    EXPECT_NE(brief.losses.notice.find("no room"), std::string::npos);
    EXPECT_EQ(brief.footprints.at(0).memory[Kind::kDram].peak_bytes, 4096u);
    EXPECT_EQ(FailureCount(brief), 3u);
    EXPECT_EQ(brief.timeline.steps.empty(), steps > 2);
    if (steps == 6) continue;
    EXPECT_EQ(brief.failures.at(0).buffers_complete, steps == 1);
    EXPECT_EQ(brief.SiteOf(brief.failures[0].facts).scope, "request 4999");
  }
  EXPECT_EQ(steps, 6);
}

TEST_F(History, LeavesUnknownAndStaleReadingsUnknown) {
  Snapshot snapshot = SnapshotAt(kNoon, 1, 2);
  snapshot.chips[0].telemetry = {.state = TelemetryState::kOk, .age_seconds = 0, .temperature_celsius = 42.5};
  snapshot.chips[1].telemetry = {
      .state = TelemetryState::kStale, .age_seconds = 9, .temperature_celsius = 60};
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
  EXPECT_EQ(past.jobs[0].peak_quality, Quality::kExact);
  EXPECT_EQ(past.jobs[0].failure_count, 3u);
  ASSERT_EQ(past.failures.size(), 1u);
  EXPECT_EQ(past.failures[0].site->line, 88u);
  EXPECT_EQ(past.failures[0].scope, "warm-up");
}

TEST_F(History, KeepsAJobsHazardsAndThatItsPeakIsALowerBound) {
  Job attached = MakeJob("a");
  attached.footprints[0].memory[Kind::kDram].peak_is_lower_bound = true;
  attached.knows_traces = true;
  attached.hazard_counts = {2, 1};
  HistoryWriter({path_}).SaveJob(attached);
  const PastJob job = HistoryReader(path_).Query({.until_unix = kNoon}).jobs.at(0);
  EXPECT_EQ(job.peak_quality, Quality::kLossy);
  EXPECT_EQ(job.hazard_count, 3U);
}

TEST_F(History, LetsNoUserReplaceAnothersJob) {
  HistoryWriter writer({path_});
  writer.SaveJob(MakeJob("a", 100, 1000));
  writer.SaveJob(MakeJob("a", 200, 1001));
  EXPECT_EQ(HistoryReader(path_).JobById("a")->identity.pid, 100);
  Snapshot status;
  writer.Report(status);
  EXPECT_EQ(status.counters[Counter::kHistoryLostJobs], 1u);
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
  EXPECT_EQ(stopped.counters[Counter::kHistoryLostSamples], 1u);
  EXPECT_EQ(stopped.counters[Counter::kHistoryLostJobs], 1u);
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
