#include "ledger/open_fixture.h"

namespace ttmem::ledger {
namespace {

TEST_F(Ledger, AWindowAddsUpThePoolsThatShareAChip) {
  Start();
  const PoolId mesh = writer_->OpenPool({.group = writer_->AddGroup(std::array{0U, 1U}), .banks = 2});
  writer_->Allocate(mesh, 0, 50, 0, 0);
  const int window = writer_->OpenWindow().value();
  const PoolId left = writer_->OpenPool({writer_->AddGroup(std::array{0U})});
  const PoolId right = writer_->OpenPool({writer_->AddGroup(std::array{1U})});
  writer_->Allocate(left, 0, 30, 0, 0);
  writer_->Allocate(right, 0, 40, 0, 0);
  writer_->Free(mesh, 0);
  writer_->Allocate(mesh, 0, 5, 0, 0);
  writer_->Allocate(left, 64, 70, 0, 0);
  const auto dram = [&] {
    const WindowUse use = writer_->ReadWindow(window)[PoolKind::kDram];
    return std::vector<uint64_t>{use.start_bytes, use.peak_bytes, use.left_bytes, use.kept_bytes, use.exact};
  };
  EXPECT_EQ(dram(), (std::vector<uint64_t>{100, 140, 10, 110, true}));
  writer_->ClosePool(left);
  writer_->AddNotice(Uncounted(PoolKind::kL1), "");
  EXPECT_EQ(dram(), (std::vector<uint64_t>{100, 140, 0, 50, true}));
  EXPECT_FALSE(writer_->ReadWindow(window)[PoolKind::kL1].exact);
  writer_->Allocate(0, 0, 1, 0, 0);
  EXPECT_FALSE(writer_->ReadWindow(window)[PoolKind::kDram].exact);
}

TEST_F(Ledger, WindowsNestAndStartFromThePresentTotal) {
  Start();
  const PoolId pool = writer_->OpenPool({writer_->AddGroup(std::array{0U})});
  const auto peak = [&](int window) { return writer_->ReadWindow(window)[PoolKind::kDram].peak_bytes; };
  const auto spike = [&](uint64_t bytes) {
    writer_->Allocate(pool, 1, bytes, 0, 0);
    writer_->Free(pool, 1);
  };
  writer_->Allocate(pool, 0, 10, 0, 0);
  spike(1000);
  const int outer = writer_->OpenWindow().value();
  spike(100);
  const int inner = writer_->OpenWindow().value();
  EXPECT_EQ(peak(inner), 10U);
  spike(5);
  EXPECT_EQ(peak(inner), 15U);
  EXPECT_EQ(peak(outer), 110U);
  for (int i = 2; i < Writer::kMaxWindows; ++i) EXPECT_TRUE(writer_->OpenWindow());
  EXPECT_FALSE(writer_->OpenWindow());
  writer_->CloseWindow(outer);
  EXPECT_EQ(peak(writer_->OpenWindow().value()), 10U);
}

TEST_F(Ledger, AWindowKeepsWhatWasLiveAtItsOwnPeakWhateverTheProgramCacheDoes) {
  Start();
  const PoolId pool = writer_->OpenPool({writer_->AddGroup(std::array{0U})});
  const auto role = [&](Role value) {
    return writer_->WithFact(0, NodeKind::kRole, 0, static_cast<uint64_t>(value));
  };
  const FactsId tensor = role(Role::kTensor), other = role(Role::kOther), cache = role(Role::kProgramCache);
  writer_->Allocate(pool, 0, 1000, 0, other);
  writer_->Free(pool, 0);
  writer_->Allocate(pool, 0, 10, 0, other);
  writer_->Allocate(pool, 1, 3, 0, cache);
  const int window = writer_->OpenWindow().value();
  writer_->Free(pool, 1);
  writer_->Allocate(pool, 2, 40, 0, tensor);
  writer_->Allocate(pool, 3, 50, 0, tensor);
  writer_->Free(pool, 2);
  writer_->Allocate(pool, 4, 500, 0, cache);
  writer_->Allocate(pool, 5, 20, 0, other);
  writer_->ClosePool(pool);

  const WindowUse use = writer_->ReadWindow(window)[PoolKind::kDram];
  EXPECT_EQ(std::pair(use.peak_bytes, use.risen_bytes), std::pair(uint64_t{580}, uint64_t{90}));
  std::vector<std::array<uint64_t, 3>> shares;
  for (const MeasuredShare& share : reader_->ReadMeasured())
    shares.push_back({share.facts, share.count, share.bytes_per_bank});
  EXPECT_EQ(shares, (decltype(shares){{tensor, 2, 90}, {other, 1, 10}}));
}

}  // namespace
}  // namespace ttmem::ledger
