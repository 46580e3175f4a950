// What a new writer does to the ledgers that have ended. tests/e2e/test_full_folder.py has the rules of
// space.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "base/fd.h"
#include "base/files.h"
#include "ledger/fixture.h"
#include "ledger/layout.h"
#include "ledger/removal_note.h"
#include "ledger/removed.h"

namespace ttmem::ledger {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAreArray;

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }
std::string NameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

int64_t SpaceTaken(const std::string& path) {
  struct stat file{};
  EXPECT_EQ(stat(path.c_str(), &file), 0);
  return file.st_blocks * 512;
}

void Overwrite(const std::string& path, size_t offset, auto value) {
  const Fd fd(open(path.c_str(), O_WRONLY));
  ASSERT_GT(pwrite(fd.get(), &value, sizeof value, offset), 0);
}

class Pruning : public testing::Test {
 protected:
  std::unique_ptr<Writer> Start() { return Writer::Create({folder_.path(), "", layout::kMinBlocks}); }

  // Ended ledgers whose clock is that of an earlier boot, so that they are old however young this one is.
  std::vector<std::string> MakeOld(size_t count) {
    std::vector<std::unique_ptr<Writer>> writers(count);
    std::vector<std::string> paths;
    for (auto& writer : writers) {
      writer = Start();
      Overwrite(paths.emplace_back(writer->path()), offsetof(layout::Origin, start), Now() + 3600 * kSecond);
    }
    return paths;
  }

  std::vector<std::string> Gone(const std::vector<std::string>& paths) {
    std::vector<std::string> names;
    for (const std::string& path : paths) {
      if (!Exists(path)) names.push_back(NameOf(path));
    }
    return names;
  }

  std::string NotePath() const { return folder_.path() + "/" + removal_note::Name(geteuid()); }

  ScratchFolder folder_{"/dev/shm"};
};

TEST_F(Pruning, AnEndedLedgerShrinksAndKeepsItsContent) {
  auto writer = Writer::Create({folder_.path()});
  WriteStory(*writer);
  const std::string path = writer->path();
  Start();
  EXPECT_GT(SpaceTaken(path), 5 << 20);  // A store to a hole could kill a live job.

  writer.reset();
  const std::string before = ReadFile(path).value();
  Start();
  EXPECT_LT(SpaceTaken(path), 128 << 10);
  const std::string after = ReadFile(path).value();
  EXPECT_TRUE(before.substr(offsetof(layout::Header, chips)) ==
              after.substr(offsetof(layout::Header, chips)));
  Reader reader = Reader::Open(path);
  EXPECT_GT(ReadEverything(reader), 10U);
  EXPECT_EQ(reader.damage(), "");
}

TEST_F(Pruning, TheFirstToFindALedgerEndedSaysWhenBeforeItStarts) {
  auto writer = Start();
  const std::string path = writer->path();
  const auto found_ended = [&] {
    layout::Pulse pulse{};
    const Fd fd(open(path.c_str(), O_RDONLY));
    EXPECT_GT(pread(fd.get(), &pulse, sizeof pulse, offsetof(layout::Header, pulse)), 0);
    return pulse.found_ended;
  };
  Start();
  EXPECT_EQ(found_ended(), 0);
  writer.reset();
  const Nanos ended = Now();
  const Nanos next_start = Reader::Open(Start()->path()).identity().start;
  Start();
  EXPECT_GE(found_ended(), ended);
  EXPECT_LT(found_ended(), next_start);
}

TEST_F(Pruning, ALedgerOfVersion1OnlyShrinks) {
  const std::string path = folder_.path() + "/ttmem.01";
  // NOLINTNEXTLINE(bugprone-command-processor)
  ASSERT_EQ(std::system(("gzip -dc src/ledger/testdata/v1.ledger.gz > " + path).c_str()), 0);
  const std::string before = ReadFile(path).value();
  Start();
  EXPECT_LT(SpaceTaken(path), 128 << 10);
  EXPECT_TRUE(ReadFile(path) == before);
}

TEST_F(Pruning, OldLedgersGoButNotTheLiveTheRecentOrThoseWithFailures) {
  const auto live = Start();
  const std::string recent = Start()->path();
  auto failing = Start();
  failing->RecordFailure({}, "", "");
  const std::string failed = failing->path();
  Overwrite(failed, offsetof(layout::Origin, start), Now() + 7200 * kSecond);
  const std::vector<std::string> old = MakeOld(10);
  failing.reset();
  Start();
  EXPECT_EQ(Gone(old).size(), 4U);
  EXPECT_THAT(Gone({live->path(), recent, failed}), ElementsAre());
}

TEST_F(Pruning, AJumpOfTheWallClockRemovesNothing) {
  std::vector<std::string> paths;
  for (int i = 0; i < 20; ++i) {
    Overwrite(paths.emplace_back(Start()->path()), offsetof(layout::Origin, start_unix), kSecond);
  }
  EXPECT_THAT(Gone(paths), ElementsAre());
}

TEST_F(Pruning, InAFloodTheOldestGoAndAreNoted) {
  std::vector<std::string> paths(260);
  for (std::string& path : paths) path = Start()->path();
  const std::vector<Removed> notes = TakeRemoved(folder_.path());
  ASSERT_EQ(notes.size(), 1U);
  EXPECT_EQ(notes[0].uid, geteuid());
  EXPECT_EQ(notes[0].names, Gone(paths));
  ASSERT_GE(notes[0].names.size(), 3U);  // More if /dev/shm is small.
  EXPECT_EQ(notes[0].names.back(), NameOf(paths[notes[0].names.size() - 1]));
  EXPECT_EQ(notes[0].unnamed, 0U);
  EXPECT_TRUE(TakeRemoved(folder_.path()).empty());
}

TEST_F(Pruning, AFileThatWasNeverNamedGoesUnlessItsMakerIsAtWork) {
  const std::string dead = folder_.path() + "/.ttmem.1", locked = folder_.path() + "/.ttmem.2",
                    fresh = folder_.path() + "/.ttmem.3";
  WriteFile(dead, "x");
  WriteFile(locked, "x");
  WriteFile(fresh, "");
  const Fd maker(open(locked.c_str(), O_RDONLY));
  flock(maker.get(), LOCK_EX);
  Start();
  EXPECT_THAT(Gone({dead, locked, fresh}), ElementsAre(".ttmem.1"));
  EXPECT_FALSE(Exists(NotePath()));
}

TEST_F(Pruning, AFullNoteOnlyCounts) {
  WriteFile(NotePath(), std::string(8, '\0') + std::string(removal_note::kMaxBytes - 8 - 30, '\n'));
  MakeOld(12);
  Start();
  EXPECT_LE(ReadFile(NotePath())->size(), removal_note::kMaxBytes);
  const Removed removed = TakeRemoved(folder_.path()).at(0);
  EXPECT_EQ(removed.names.size(), 1U);
  EXPECT_EQ(removed.unnamed, 3U);
}

TEST_F(Pruning, ALimitOnFileSizeRaisesNoSignal) {
  for (const rlim_t limit : {0, 20}) {
    const std::vector<std::string> old = MakeOld(10);
    const auto prune = [&] {
      const rlimit small{limit, limit};
      setrlimit(RLIMIT_FSIZE, &small);
      _exit(Start() == nullptr ? 0 : 1);
    };
    EXPECT_EXIT(prune(), testing::ExitedWithCode(0), "");
  }
  const Removed removed = TakeRemoved(folder_.path()).at(0);
  EXPECT_THAT(removed.names, ElementsAre());
  EXPECT_EQ(removed.unnamed, 10U);
}

TEST_F(Pruning, ALinkInPlaceOfTheNoteIsLeftAlone) {
  const std::string target = folder_.path() + "/precious";
  WriteFile(target, "12345678ttmem.1\n");
  for (const auto make_link : {symlink, link}) {
    ASSERT_EQ(make_link(target.c_str(), NotePath().c_str()), 0);
    MakeOld(10);
    Start();
    EXPECT_TRUE(TakeRemoved(folder_.path()).empty());
    EXPECT_EQ(ReadFile(target), "12345678ttmem.1\n");
    unlink(NotePath().c_str());
  }
}

TEST_F(Pruning, ANoteIsNotTrusted) {
  WriteFile(NotePath(),
            std::string(8, '\xff') + "ttmem.00ab\n../etc/passwd\nttmem.\x1b[2J\nttmem.\nttmem.cd\n");
  WriteFile(folder_.path() + "/" + removal_note::Name(geteuid() + 1), std::string(8, '\1'));
  mkfifo((folder_.path() + "/" + removal_note::Name(geteuid() + 2)).c_str(), 0600);
  const std::vector<Removed> notes = TakeRemoved(folder_.path());
  ASSERT_EQ(notes.size(), 1U);
  EXPECT_THAT(notes[0].names, UnorderedElementsAreArray({"ttmem.00ab", "ttmem.cd"}));
  EXPECT_EQ(notes[0].unnamed, uint64_t{1} << 32);
}

}  // namespace
}  // namespace ttmem::ledger
