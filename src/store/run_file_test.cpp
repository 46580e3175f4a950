#include "store/run_file.h"

#include "codec/codec.h"
#include "codec/rows.h"
#include "store/fixture.h"
#include "store/run_contents.h"

namespace ttmem {
namespace {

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

class RunFile : public StoreTest {
 protected:
  void WriteRun() const {
    RunWriter writer(path_, "python 'it''s.py'");
    writer.Start();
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
  writer.Start();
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
  writer.Start();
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
      writer.Start();
      for (Nanos n = 0; n <= round % 10; ++n) {
        writer.AddEvents("a", MakeEvents(n * kBatch, kBatch));
        writer.SaveJob(n == 0 || round % 2 == 0 ? Bulky("a") : MakeJob("a"));
        writer.Commit();
        step();
      }
      writer.Finish(0);
    });
    const auto before = Files();
    const Nanos count = CountEvents(ReadRunFile(path_));
    EXPECT_TRUE(count == commits * kBatch || count == (commits + 1) * kBatch)
        << count << " in round " << round;
    EXPECT_TRUE(Files() == before) << "round " << round;
  }
}

TEST_F(RunFile, CutAnywhereInItsLogHasAllBeforeTheCut) {
  RunWriter writer(path_, "");
  writer.Start();
  writer.SaveJob(MakeJob("a"));
  std::vector<off_t> ends = {std::ssize(*ReadFile(path_))};
  for (Nanos n = 0; n < 3; ++n) {
    writer.AddEvents("a", MakeEvents(n, 1));
    writer.Commit();
    ends.push_back(std::ssize(*ReadFile(path_)));
  }
  for (off_t size = ends.back(); size >= ends.front(); --size) {
    ASSERT_EQ(truncate(path_.c_str(), size), 0);
    EXPECT_EQ(CountEvents(ReadRunFile(path_)),
              std::upper_bound(ends.begin(), ends.end(), size) - ends.begin() - 1);
  }
}

TEST_F(RunFile, ShedsOutdatedRecordsWhileItIsRead) {
  RunWriter writer(path_, "");
  writer.Start();
  writer.SaveJob(MakeJob("a"));
  std::atomic<Nanos> committed = 0;
  std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const Nanos least = committed;
      EXPECT_GE(CountEvents(ReadRunFile(path_)), least);
    }
  });
  struct stat file{};
  for (int shrunk = 0; shrunk < 5; ++committed) {
    ASSERT_LT(committed, 2000);
    const off_t before = file.st_size;
    writer.AddEvents("a", MakeEvents(committed, 1));
    writer.SaveJob(Bulky("a"));
    writer.Commit();
    stat(path_.c_str(), &file);
    shrunk += file.st_size < before;
  }
  EXPECT_ERROR(RunWriter(path_, ""), "is in use");
  writer.Finish(0, {"one reason", "another"});
  const ttmem::Run run = ReadRunFile(path_);
  EXPECT_EQ(CountEvents(run), committed);
  EXPECT_EQ(run.unseen, (std::vector<std::string>{"one reason", "another"}));
  EXPECT_LT(ReadFile(path_)->size(), 500'000u);
}

TEST_F(RunFile, EndsInItsLogIfThereIsNoRoomForACopy) {
  RunWriter writer(path_, "");
  writer.Start();
  writer.SaveJob(MakeJob("a"));
  writer.AddEvents("a", MakeEvents(0, 100'000));
  writer.Commit();
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {ReadFile(path_)->size() + 100, usual.rlim_max};  // Rows take more room than records.
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  writer.Finish(3, {"a reason"});
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_LT(ReadHeader(Fd(open(path_.c_str(), O_RDONLY))).bytes, 100'000u);
  const ttmem::Run run = ReadRunFile(path_);
  EXPECT_EQ(run.exit_status, 3);
  EXPECT_EQ(run.unseen, std::vector<std::string>{"a reason"});
  EXPECT_EQ(CountEvents(run), 100'000);
  EXPECT_EQ(Files().size(), 1u);
}

TEST_F(RunFile, ComesBackIfItWasRemovedButSparesWhatTookItsPlace) {
  for (const std::string_view fate : {"removed", "replaced", "overwritten"}) {
    unlink(path_.c_str());
    RunWriter writer(path_, "");
    writer.Start();
    writer.SaveJob(MakeJob("a"));
    if (fate != "overwritten") unlink(path_.c_str());
    if (fate == "removed") {
      writer.Finish(0);
      EXPECT_EQ(ReadRunFile(path_).jobs.size(), 1u);
    } else {
      WriteFile(path_, "my notes");
      EXPECT_ERROR(writer.Finish(0), std::string(fate));
      EXPECT_EQ(ReadFile(path_), "my notes");
    }
  }
}

TEST_F(RunFile, PassesOverWhatALaterReleaseAdds) {
  RunWriter writer(path_, "");
  writer.Start();
  writer.SaveJob(MakeJob("a"));
  const Fd file(open(path_.c_str(), O_WRONLY | O_APPEND));
  AppendRecord(file, RecordKind{99}, "a", 0, "a new kind of record");
  std::vector<Event> events = MakeEvents(0, 3);
  events[2].type = EventType{99};
  AppendRecord(file, RecordKind::kEvents, "a", 3, PackEvents(events));
  EXPECT_EQ(CountEvents(ReadRunFile(path_)), 2);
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
  const auto before = Files();
  {
    const RunWriter unstarted(path_, "first");
  }
  EXPECT_TRUE(Files() == before);
  RunWriter second(path_, "second");
  EXPECT_ERROR(RunWriter(path_, ""), "is in use");
  EXPECT_EQ(ReadRunFile(path_).exit_status, 3);
  second.Start();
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
  Sql("PRAGMA user_version = 3");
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

}  // namespace
}  // namespace ttmem
