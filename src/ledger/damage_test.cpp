// Files that lie, and writers that stopped halfway.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

#include "base/error.h"
#include "base/fd.h"
#include "ledger/fixture.h"
#include "ledger/layout.h"

namespace ttmem::ledger {
namespace {

using layout::Header;

class Damage : public testing::Test {
 protected:
  Damage() : writer_(Writer::Create({folder_.path(), "", layout::kMinBlocks})), path_(writer_->path()) {
    WriteStory(*writer_);
    fd_.Reset(open(path_.c_str(), O_RDWR));
    header_ = Peek<Header>(0);
    while (header_.slots[shard_].count == 0 || FirstSlot().generation == 0) ++shard_;
  }

  template <typename T>
  T Peek(uint64_t offset) {
    T value{};
    EXPECT_GT(pread(fd_.get(), &value, sizeof value, offset), 0);
    return value;
  }
  template <typename T>
  void Poke(uint64_t offset, const T& value) {
    ASSERT_GT(pwrite(fd_.get(), &value, sizeof value, offset), 0);
  }
  void Truncate(off_t size) { ASSERT_EQ(ftruncate(fd_.get(), size), 0); }

  // These are of the shard that holds the story's one live buffer.
  layout::Slot FirstSlot() { return Peek<layout::Slot>(header_.slots[shard_].segments[0]); }
  uint64_t HeadOffset() const { return offsetof(Header, pulse.shards) + shard_ * sizeof(layout::ShardPulse); }
  uint64_t LastEventOffset() {
    return header_.origin.blocks + shard_ * sizeof(layout::Block) + offsetof(layout::Block, events) +
           (Peek<layout::Head>(HeadOffset()).count() - 1) * sizeof(Event);
  }

  // What Open() says, less the path.
  static std::string Refusal(const std::string& path) {
    try {
      Reader::Open(path);
    } catch (const Error& error) {
      const std::string_view text = error.what();
      return std::string(text.substr(text.find(path) + path.size()));
    }
    return "opened";
  }
  std::string Fault() {
    Reader reader = Reader::Open(path_);
    ReadEverything(reader);
    return reader.damage();
  }

  ScratchFolder folder_;
  std::unique_ptr<Writer> writer_;
  std::string path_;
  Fd fd_;
  Header header_;
  uint32_t shard_ = 0;
};

TEST_F(Damage, None) { EXPECT_EQ(Fault(), ""); }

TEST_F(Damage, Missing) { EXPECT_EQ(Refusal(path_ + "x"), ": No such file or directory"); }

TEST_F(Damage, Symlink) {
  ASSERT_EQ(symlink(path_.c_str(), (path_ + "x").c_str()), 0);
  EXPECT_EQ(Refusal(path_ + "x"), " is not a regular file");
}

TEST_F(Damage, Fifo) {
  ASSERT_EQ(mkfifo((path_ + "x").c_str(), 0600), 0);
  EXPECT_EQ(Refusal(path_ + "x"), " is not a regular file");
}

TEST_F(Damage, Truncated) {
  for (const off_t size : {100'000, 5000, 40, 0}) {
    Truncate(size);
    EXPECT_EQ(Refusal(path_), " is truncated");
  }
}

TEST_F(Damage, Foreign) {
  Poke(0, 'x');
  EXPECT_EQ(Refusal(path_), " is not a ledger");
}

TEST_F(Damage, Newer) {
  Poke(offsetof(Header, origin.version), 3U);
  EXPECT_EQ(Refusal(path_),
            " is a ledger of version 3, and this ttmem reads versions 1 to 2: use a newer ttmem");
}

TEST_F(Damage, ImpossibleRing) {
  Poke(offsetof(Header, origin.block_count), layout::kShards);
  EXPECT_EQ(Refusal(path_), " is corrupt: its header is malformed");
}

TEST_F(Damage, ShrinksWhileOpen) {
  Reader reader = Reader::Open(path_);
  EXPECT_GT(ReadEverything(reader), 0U);
  for (const off_t size : {400'000, 20'000, 2000, 0}) {
    Truncate(size);
    ReadEverything(reader);
    EXPECT_FALSE(reader.CopyTable().consistent);
  }
  EXPECT_EQ(reader.damage(), "it is truncated");
  EXPECT_TRUE(reader.ReadStamp() == Stamp());
}

TEST_F(Damage, CountBeyondTheFile) {
  Poke(offsetof(Header, pools), 1'000'000U);
  EXPECT_EQ(Fault(), "a table is longer than the file");
}

TEST_F(Damage, CountBackedOnlyByAHole) {
  Truncate(off_t{16} << 30);
  Poke(offsetof(Header, slots), 100'000'000U);
  EXPECT_EQ(Fault(), "a table is longer than the file");
}

TEST_F(Damage, SegmentOutsideTheFile) {
  Poke(offsetof(Header, chips.segments), ~uint64_t{0});
  EXPECT_EQ(Fault(), "a table lies outside the file");
}

TEST_F(Damage, OverlongString) {
  Poke(header_.pulse.notice * layout::kBlobAlignment, ~0U);
  EXPECT_EQ(Fault(), "a string is malformed");
}

TEST_F(Damage, NodeThatLiesOnItself) {
  Poke(header_.nodes.segments[0] + offsetof(layout::Node, under), 1U);
  EXPECT_EQ(Fault(), "a node is malformed");
}

TEST_F(Damage, UnknownPoolKind) {
  Poke(header_.pools.segments[0] + offsetof(layout::Shape, kind), uint8_t{4});
  EXPECT_EQ(Fault(), "a pool is malformed");
}

TEST_F(Damage, UnknownEventKind) {
  Poke(LastEventOffset() + offsetof(Event, kind), uint8_t{99});
  EXPECT_EQ(Fault(), "an event is malformed");
}

TEST_F(Damage, EventForASlotThatDoesNotExist) {
  writer_->Describe(1, 1024, NodeKind::kLabel, "last");
  Poke(LastEventOffset() + offsetof(Event, slot), ~0U);
  EXPECT_EQ(Fault(), "an event lies outside its table");
}

TEST_F(Damage, HeadInABlockThatDoesNotExist) {
  Poke(HeadOffset(), layout::Head::Of(1, 999));
  EXPECT_EQ(Fault(), "a ring leads outside its blocks");
}

TEST_F(Damage, HeadFarAheadIsALossAndIsGotOver) {
  Poke(HeadOffset(), layout::Head::Of(uint64_t{1} << 47, 0));
  Reader reader = Reader::Open(path_);
  Batch batch;
  reader.Drain(batch);
  EXPECT_GE(batch.lost, uint64_t{1} << 47);
  reader.Resync();
  reader.Drain(batch);
  EXPECT_EQ(batch.lost, 0U);
}

TEST_F(Damage, HeadThatRunsBackwards) {
  Reader reader = Reader::Open(path_);
  ReadEverything(reader);
  Poke(HeadOffset(), layout::Head{});
  ReadEverything(reader);
  EXPECT_EQ(reader.damage(), "a ring ran backwards");
}

TEST_F(Damage, FailureWithMoreBuffersThanTheFile) {
  Poke(offsetof(Header, failures) + offsetof(layout::FailureRecord, buffers), uint64_t{1} << 28);
  EXPECT_EQ(Fault(), "a failure's buffers are longer than the file");
}

TEST_F(Damage, RandomBytesNeverCrashOrHang) {
  std::vector<uint64_t> used;
  std::vector<uint64_t> words(lseek(fd_.get(), 0, SEEK_END) / 8);
  ASSERT_GT(pread(fd_.get(), words.data(), words.size() * 8, 0), 0);
  for (size_t i = sizeof(layout::Origin) / 8; i < words.size(); ++i) {
    if (words[i] != 0) used.push_back(i);
  }
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  int faults = 0;
  for (int round = 0; round < 2000; ++round) {
    Reader reader = Reader::Open(path_);
    std::array<uint64_t, 4> places{};
    for (uint64_t& place : places) {
      place = used[random() % used.size()];
      Poke(place * 8 + random() % 8, static_cast<uint8_t>(random()));
    }
    ReadEverything(reader);
    faults += !reader.damage().empty();
    for (const uint64_t place : places) Poke(place * 8, words[place]);
  }
  EXPECT_GT(faults, 200);
}

TEST_F(Damage, WriterStoppedBetweenAnAllocationsEventAndItsSlot) {
  writer_->Free(1, 1024);
  const layout::Slot before = FirstSlot();
  writer_->Allocate(1, 1024, 96, 0, 0);
  const uint64_t generation = FirstSlot().generation;
  Poke(header_.slots[shard_].segments[0], before);
  const Buffer buffer = Reader::Open(path_).CopyTable().buffers.at(0);
  EXPECT_EQ(buffer.bytes_per_bank, 96U);
  EXPECT_EQ(buffer.generation, generation);
  EXPECT_EQ(buffer.label, 0U);
}

TEST_F(Damage, WriterStoppedBetweenAFreesEventAndItsSlot) {
  const layout::Slot before = FirstSlot();
  writer_->Free(1, 1024);
  Poke(header_.slots[shard_].segments[0], before);
  EXPECT_TRUE(Reader::Open(path_).CopyTable().buffers.empty());
}

TEST_F(Damage, WriterStoppedBeforeWithdrawingARepeatedFailure) {
  writer_->RecordFailure(header_.failures[0].figures, "matmul", "again");
  Poke(offsetof(Header, failures), header_.failures[0].serial);
  const std::vector<Failure> failures = Reader::Open(path_).ReadFailures();
  ASSERT_EQ(failures.size(), 1U);
  EXPECT_EQ(failures[0].text, "again");
}

// As for a writer in a container, whose own idea of its pid is of no use.
TEST_F(Damage, PidOfAnotherNamespace) {
  ScratchFolder shared("/dev/shm");
  const auto writer = Writer::Create({shared.path(), "", layout::kMinBlocks});
  fd_.Reset(open(writer->path().c_str(), O_RDWR));
  Poke(offsetof(Header, origin.pid), 1);
  Poke(offsetof(Header, origin.pid_namespace), uint64_t{5});
  EXPECT_EQ(Reader::Open(writer->path()).HolderPid(), getpid());
}

}  // namespace
}  // namespace ttmem::ledger
