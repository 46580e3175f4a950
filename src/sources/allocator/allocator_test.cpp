#include <gmock/gmock.h>

#include <future>

#include "sources/allocator/sample_process.h"
#include "sources/allocator/watch.h"

namespace ttmem::allocator {
namespace {

using testing::ElementsAre;

class SampleJob : public testing::Test {
 protected:
  SampleJob() { process_.Fill(dram_, {{0, 64}, {128, 256}}); }

  // Per bank, of each pool of that kind.
  std::vector<Bytes> Used(Kind kind = Kind::kDram) {
    std::vector<Bytes> used;
    const std::shared_ptr<const Sight> sight = reader_.Look(0);
    for (const Sight::Pool& pool : sight->pools) {
      if (pool.kind == kind) used.push_back(pool.blocks->used);
    }
    return used;
  }

  std::optional<Problem> ProblemOfLook() {
    try {
      reader_.Look(0);
      return std::nullopt;
    } catch (const Unreadable& stop) {
      return stop.problem;
    }
  }

  Address Item(size_t column, size_t slot) const {
    return process_.Get(dram_ + 0x40 + 24 * column) + slot * kWord;
  }

  SampleProcess process_;
  SampleProcess::Mesh mesh_ = process_.OpenMesh({0, 1});
  Address dram_ = mesh_.lists[Kind::kDram];
  Reader reader_{process_};
};

TEST_F(SampleJob, GivesItsChipsAndBlocks) {
  const std::shared_ptr<const Sight> sight = reader_.Look(0);
  ASSERT_EQ(sight->chips.size(), 2U);
  EXPECT_EQ(sight->chips[1].unique_id, SampleProcess::kFirstChipId + 1);
  EXPECT_EQ(sight->chips[1].device, 1);
  EXPECT_EQ(sight->chips[1].board, "n150");
  ASSERT_EQ(sight->pools.size(), 4U);
  const Sight::Pool& pool = sight->pools[0];
  EXPECT_THAT(pool.chips, ElementsAre(0, 1));
  EXPECT_EQ(pool.banks, SampleProcess::kBanks);
  EXPECT_EQ(pool.blocks->largest_free, SampleProcess::kCapacity - 256);
  ASSERT_EQ(pool.blocks->taken.size(), 2U);
  EXPECT_EQ(pool.blocks->taken[1].begin, SampleProcess::kBase + 128);
  EXPECT_EQ(reader_.Look(0), sight);
}

TEST_F(SampleJob, SubmeshesComeAndGo) {
  EXPECT_THAT(Used(), ElementsAre(192));
  const SampleProcess::Mesh part = process_.OpenMesh({0, 1}, &mesh_);
  process_.Fill(part.lists[Kind::kDram], {{0, 32}});
  EXPECT_THAT(Used(), ElementsAre(192, 32));
  process_.Destroy(part);
  EXPECT_THAT(Used(), ElementsAre(192));
}

TEST_F(SampleJob, AParentThatNoDeviceLeadsToIsFound) {
  process_.Destroy(process_.OpenMesh({0, 1}, &mesh_));
  EXPECT_THAT(Used(), ElementsAre(192));
}

TEST_F(SampleJob, OpenDevicesWithoutAMeshAreUnknownAndClosedOnesEmpty) {
  EXPECT_THAT(Used(), ElementsAre(192));
  process_.Destroy(mesh_);
  EXPECT_EQ(ProblemOfLook(), Problem::kNoDevice);
  for (const Address device : process_.devices) process_.Set(device + SampleProcess::kDeviceOpen, {0});
  EXPECT_TRUE(reader_.Look(0)->chips.empty());
}

TEST_F(SampleJob, ASubDeviceAddsAPoolBelowTheShrunkOne) {
  EXPECT_THAT(Used(Kind::kL1), ElementsAre(0));
  process_.Fill(mesh_.lists[Kind::kL1], {{4096, 4160}}, {1024, SampleProcess::kCapacity});
  process_.Fill(process_.LoadSubDevice(mesh_), {{0, 96}}, {0, 1024});
  EXPECT_THAT(Used(Kind::kL1), ElementsAre(64, 96));
  EXPECT_EQ(reader_.Look(0)->pools[1].blocks->range.begin, SampleProcess::kBase + 1024);
}

TEST_F(SampleJob, EachKindOfDamageIsRefusedUntilItIsMended) {
  const std::pair<Address, Word> damages[] = {
      {Item(3, 2), 0},                               // A cycle.
      {Item(3, 2), Word{1} << 40},                   // A link out of the vector.
      {Item(3, 1), ~Word{0}},                        // A list that ends early.
      {Item(2, 2), 0},                               // Links that disagree.
      {Item(1, 0), 96},                              // An overlap.
      {Item(1, 3), ~Word{0} - 255},                  // A size that wraps around.
      {Item(4, 0), 0x0001'0002},                     // A flag that is none.
      {Item(4, 0), 0x0001'0000},                     // Two holes side by side.
      {dram_ + 8, SampleProcess::kCapacity + 32},    // Blocks that fall short.
      {dram_ + 0x20, 0},                             // No alignment.
      {dram_ + 0x48, Item(0, 0) + (Word{1} << 50)},  // A huge length.
      {dram_ + 0x40, SampleProcess::kWindow},        // A device's mapping.
      {dram_, SampleProcess::kRelocated + 0x20},     // Another class.
      {mesh_.tracker + 0x40, SampleProcess::kWindow},
      {mesh_.impl + 0x70, mesh_.impl},
  };
  for (const auto& [address, value] : damages) {
    EXPECT_THAT(Used(), ElementsAre(192));
    const Word sound = process_.Get(address);
    process_.Set(address, {value});
    EXPECT_EQ(ProblemOfLook(), Problem::kNotUnderstood) << std::hex << address << " = " << value;
    process_.Set(address, {sound});
  }
}

TEST_F(SampleJob, AListThatNeverRestsGivesNoFigure) {
  EXPECT_THAT(Used(), ElementsAre(192));
  Word size = 0;
  process_.before_copy = [&] { process_.Set(Item(1, 0), {size += 32}); };
  EXPECT_EQ(ProblemOfLook(), Problem::kBusy);
}

TEST_F(SampleJob, AMeshThatClosesAtAnyPointOfALookIsNotShownAfterwards) {
  for (int delay = 0; delay < 60; ++delay) {
    SampleProcess process;
    const SampleProcess::Mesh whole = process.OpenMesh({0, 1}), part = process.OpenMesh({1}, &whole);
    Reader reader(process);
    ASSERT_EQ(reader.Look(0)->pools.size(), 8U);
    int left = delay;
    process.before_copy = [&] { left-- == 0 ? process.Destroy(part) : void(); };
    EXPECT_EQ(reader.Look(0)->pools.size(), 4U) << delay;
  }
}

TEST_F(SampleJob, AProcessThatEndsAtAnyPointOfAFirstLookGivesNothing) {
  for (int delay = 0; delay < 100; ++delay) {
    int left = delay;
    process_.before_copy = [&] { left-- <= 0 ? throw Unreadable(Problem::kGone) : void(); };
    EXPECT_THROW(Reader(process_).Look(0), Unreadable) << delay;
  }
}

TEST_F(SampleJob, AForkedCopyIsToldFromAProcessWithItsOwnMesh) {
  reader_.Look(0);
  SampleProcess copy = process_, other;
  EXPECT_TRUE(reader_.IsCopyOf(copy));
  EXPECT_FALSE(reader_.IsCopyOf(other));
}

TEST(Mappings, OnlyPrivateAnonymousMemoryAndTheRuntimeAreListed) {
  std::vector<Address> listed;
  for (const Mapping& mapping :
       ReadableMappings("1000-2000 rw-p 00000000 00:00 0      [heap]\n"
                        "2000-3000 rw-p 00000000 00:00 0 \n"
                        "3000-4000 r-xp 00000000 08:01 7      /a b/libtt_metal.so (deleted)\n"
                        "4000-5000 rw-s 00000000 00:05 9      /dev/tenstorrent/0\n"
                        "5000-6000 rw-p 00000000 00:05 9      /dev/tenstorrent/0\n"
                        "6000-7000 rw-s 00000000 00:01 0 \n"
                        "7000-8000 ---p 00000000 00:00 0 \n"
                        "8000-9000 rw-p 00000000 00:0f 3      /anon_hugepage (deleted)\n"
                        "9000-a000 rw-p 00000000 08:01 8      /libtt_metal.so/libssl.so\n"
                        "a000-b000 rw-s 00000000 08:01 7      /libtt_metal.so\n"
                        "b000-c000 rw-p 00000000 00:00 0      [stack]\n"))
    listed.push_back(mapping.extent.begin);
  EXPECT_THAT(listed, ElementsAre(0x1000, 0x2000, 0x3000));
}

TEST(Watch, ALookThatBlocksIsWaitedForOnce) {
  std::promise<void> release;
  Watch watch([gate = release.get_future().share()](bool) {
    gate.wait();
    return Reading{.time = 7};
  });
  watch.Ask(false);
  EXPECT_EQ(watch.Await(Now(), false).problem, Problem::kBlocked);
  watch.Ask(false);
  EXPECT_EQ(watch.Await(Now() + 3600 * kSecond, false).problem, Problem::kBlocked);
  release.set_value();
  EXPECT_EQ(watch.Await(Now() + 3600 * kSecond, true).time, 7);
}

}  // namespace
}  // namespace ttmem::allocator
