#include "monitor/merge.h"

#include <gtest/gtest.h>

namespace ttmem {
namespace {

Process Holder(int32_t pid, SourceType source, size_t chip, Usage dram) {
  Process process{.identity = {.pid = pid}, .source = source, .chips = {{.chip = chip}}};
  process.chips[0].footprint.memory[Kind::kDram] = dram;
  return process;
}

const Usage& Dram(const Snapshot& snapshot, size_t chip) {
  return snapshot.chips.at(chip).footprint.memory[Kind::kDram];
}

TEST(Merge, UsedBytesAddUpButCapacityCountsOnce) {
  const Snapshot snapshot =
      Merge({.chips = {{.unique_id = 0xab}},
             .processes = {Holder(1, SourceType::kLedger, 0, {0, 0, 1200, 1, 12}),
                           Holder(2, SourceType::kLedger, 0, {120, 240, 1200, 90, 12}),
                           Holder(3, SourceType::kLedger, 0, {240, 240, 1200, 70, 12})}});
  EXPECT_EQ(snapshot.chips.at(0).id, "ab");
  EXPECT_EQ(Dram(snapshot, 0).used_bytes, 360U);
  EXPECT_EQ(Dram(snapshot, 0).peak_bytes, 360U);
  EXPECT_EQ(Dram(snapshot, 0).capacity_bytes, 1200U);
  EXPECT_EQ(Dram(snapshot, 0).largest_free_bytes_per_bank, 70U);
}

TEST(Merge, AProcessCountsOnceFromItsBestSource) {
  const Snapshot snapshot = Merge(
      {.chips = {{.unique_id = 1}},
       .processes = {Holder(1, SourceType::kDriver, 0, {.quality = Quality::kUntracked}),
                     Holder(1, SourceType::kCounters, 0, {.used_bytes = 9, .quality = Quality::kApproximate}),
                     Holder(1, SourceType::kLedger, 0, {.used_bytes = 10})}});
  ASSERT_EQ(snapshot.processes.size(), 1U);
  EXPECT_EQ(Dram(snapshot, 0).used_bytes, 10U);
  EXPECT_EQ(Dram(snapshot, 0).quality, Quality::kExact);
}

TEST(Merge, OnlyAChipThatIsKnownToBeFreeUsesNothing) {
  const Snapshot snapshot =
      Merge({.chips = {{.device = 0, .listed_by_driver = true},
                       {.device = 1, .listed_by_driver = true},
                       {.device = 2}},
             .processes = {Holder(1, SourceType::kDriver, 1, {.quality = Quality::kUntracked})}});
  EXPECT_EQ(Dram(snapshot, 0).used_bytes, 0U);
  EXPECT_EQ(Dram(snapshot, 1).used_bytes, std::nullopt);
  EXPECT_EQ(Dram(snapshot, 2).used_bytes, std::nullopt);
}

TEST(Merge, ChipsComeInUmdOrderAndMockOnesStayApart) {
  const Snapshot snapshot = Merge({.chips = {{.unique_id = 1, .mock = true},
                                             {.unique_id = 1, .mock = true},
                                             {.unique_id = 3, .gateway_unique_id = 2, .remote = true},
                                             {.unique_id = 1, .pci_address = "0000:c1:00.0"},
                                             {.unique_id = 2, .pci_address = "0000:41:00.0"},
                                             {.device = 5, .pci_address = "0000:41:00.0"},
                                             {.index = 1}},
                                   .processes = {Holder(1, SourceType::kLegacy, 6, {.used_bytes = 7})}});
  std::string order;
  for (const Chip& chip : snapshot.chips)
    order += std::to_string(chip.index) + "=" + chip.name() + (chip.mock ? "m " : " ");
  EXPECT_EQ(order, "0=2 1=1 2=3R 3=1m 4=1m ");
  EXPECT_EQ(snapshot.chips[0].device, 5);
  EXPECT_EQ(Dram(snapshot, 1).used_bytes, 7U);
}

TEST(Merge, ABoardIsFreeOnlyIfAllItsChipsAre) {
  const ChipSighting gateway{.unique_id = 1, .device = 0, .board = "n300", .listed_by_driver = true};
  const ChipSighting remote{
      .unique_id = 2, .gateway_unique_id = 1, .board = "n300", .remote = true, .listed_by_driver = true};
  const auto free = [](Observation seen) {
    const Snapshot snapshot = Merge(std::move(seen));
    EXPECT_EQ(snapshot.chips.at(0).free, snapshot.chips.at(1).free);
    return snapshot.chips[0].free;
  };
  EXPECT_EQ(free({.chips = {gateway, remote}}), true);
  EXPECT_EQ(
      free({.chips = {gateway, remote}, .processes = {Holder(7, SourceType::kLedger, 1, {.used_bytes = 0})}}),
      false);
  ChipSighting other = gateway;
  other.telemetry = {.state = TelemetryState::kStale};
  EXPECT_EQ(free({.chips = {other, remote}}), false);
  other = gateway;
  other.listed_by_driver = false;
  EXPECT_EQ(free({.chips = {other, remote}}), std::nullopt);
}

TEST(Merge, ThePeakOfHoldersThatNobodyFollowedIsExactOnlyIfTheyTookTurns) {
  const Usage part{.used_bytes = 0, .peak_bytes = 600};
  const Observation seen{
      .chips = {{.unique_id = 1}},
      .processes = {Holder(1, SourceType::kLedger, 0, part), Holder(2, SourceType::kLedger, 0, part)}};
  EXPECT_EQ(Dram(Merge(seen, {{0, 10}, {11, 20}}), 0).peak_quality(), Quality::kExact);
  EXPECT_EQ(Dram(Merge(seen, {{0, 10}, {9, 20}}), 0).peak_quality(), Quality::kLossy);
  EXPECT_EQ(Dram(Merge(seen, {{0, 10}, {9, 20}}), 0).peak_bytes, 600U);
}

}  // namespace
}  // namespace ttmem
