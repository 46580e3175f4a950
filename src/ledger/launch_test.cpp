#include "ledger/layout.h"
#include "ledger/open_fixture.h"

namespace ttmem::ledger {
namespace {

TEST_F(Ledger, LaunchesKeepTheirLeastMarginAndTheBufferThatSetIt) {
  Start();
  const GroupId group = writer_->AddGroup({});
  const PoolId l1 =
      writer_->OpenPool({.group = group, .kind = PoolKind::kL1, .base = 100, .capacity_per_bank = 900});
  const std::array<LaunchedProgram, 2> programs = {
      {{writer_->InternChipSet(group, std::array{0U}), 8, 100, 400},
       {writer_->InternChipSet(group, std::array{1U}), 4, 100, 200}}};
  const int window = writer_->OpenWindow().value();
  EXPECT_EQ(writer_->Launch({7, 0, l1, {}, programs}).margin, 600);
  writer_->Allocate(l1, 450, 550, 0, 9);
  EXPECT_EQ(writer_->Launch({7, 0, l1, {l1, 450}, programs}).margin, 50);
  writer_->Free(l1, 450);
  writer_->Launch({7, 0, l1, {}, programs});
  writer_->Launch({8, 0, l1, {}, std::span(programs).last(1)});

  const std::vector<Op> ops = reader_->ReadOps().ops;
  ASSERT_EQ(ops.size(), 2U);
  EXPECT_EQ(std::tuple(ops[0].launches, ops[0].program_bytes, ops[0].cores, ops[0].used[1]),
            std::tuple(3U, 300U, 8U, 550U));
  EXPECT_EQ(std::tuple(ops[0].least.bytes, ops[0].least.against.facts), std::tuple(50, 9U));
  EXPECT_EQ(std::tuple(ops[1].least.bytes, ops[1].least.against.pool), std::tuple(800, 0U));
  EXPECT_EQ(reader_->ReadChipSets().at(1).least.bytes, 250);
  EXPECT_EQ(writer_->ReadWindow(window).least_margin, 50);
  EXPECT_EQ(std::ranges::count(Drain().events, EventKind::kLaunch, &Event::kind), 4);
}

TEST_F(Ledger, LaunchesPastTheRoomForOpsAreCountedAndKeepTheirMargin) {
  Start();
  const GroupId group = writer_->AddGroup({});
  const PoolId l1 = writer_->OpenPool({.group = group, .kind = PoolKind::kL1, .capacity_per_bank = 100'000});
  LaunchedProgram program{.chips = writer_->InternChipSet(group, {})};
  for (program.end = 1; program.end <= layout::kMaxOps + 3; ++program.end)
    writer_->Launch({static_cast<FactsId>(program.end), 0, l1, {}, {&program, 1}});
  EXPECT_EQ(reader_->ReadOps().unlisted_launches, 3U);
  EXPECT_EQ(reader_->ReadChipSets().at(0).least.bytes, 100'000 - layout::kMaxOps - 3);
}

TEST_F(Ledger, ALaunchsInputsFollowItAndEveryAccessIsRead) {
  Start();
  const PoolId l1 = writer_->OpenPool({.kind = PoolKind::kL1, .capacity_per_bank = 900});
  const LaunchedProgram program;
  const std::array<Operand, 2> inputs = {{{l1, 64}, {l1, 32}}};
  Drain();
  writer_->Launch({7, 0, l1, {}, {&program, 1}, 5, inputs});
  writer_->NoteUse(Access::kCollect, inputs[0], 8);
  std::vector<std::tuple<EventKind, uint64_t, FactsId, Access>> read;
  for (const Event& event : Drain().events)
    read.emplace_back(event.kind, event.address, event.facts, Access{event.detail});
  EXPECT_EQ(read, (decltype(read){{EventKind::kLaunch, 5, 7, {}},
                                  {EventKind::kUse, 64, 7, Access::kInput},
                                  {EventKind::kUse, 32, 7, Access::kInput},
                                  {EventKind::kUse, 64, 8, Access::kCollect}}));
}

}  // namespace
}  // namespace ttmem::ledger
