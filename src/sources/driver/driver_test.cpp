#include <gtest/gtest.h>

#include "sources/driver/boards.h"
#include "sources/driver/health.h"
#include "sources/driver/parse.h"
#include "sources/driver/sensors.h"

namespace ttmem {
namespace {

TEST(PcieCounters, OneCountOfNoc1Is32Bytes) {
  EXPECT_EQ(PcieBytesBetween({7, 7, 7, 7, 7, 7}, {7, 8, 7, 7, 7, 7}), 32u);
}

TEST(PcieCounters, EachWrapsByItself) { EXPECT_EQ(PcieBytesBetween({UINT32_MAX, 5}, {1, 6}), 3 * 32u); }

TEST(Parse, LinkSpeedsOfOldAndNewKernels) {
  EXPECT_EQ(ParseLinkSpeed("2.5 GT/s PCIe"), 1u);
  EXPECT_EQ(ParseLinkSpeed("16 GT/s"), 4u);
  EXPECT_EQ(ParseLinkSpeed("Unknown"), std::nullopt);
}

TEST(Parse, VersionsCompareAsNumbers) { EXPECT_GT(ParseVersion("2.10.1-pre"), ParseVersion("2.7")); }

TEST(Parse, WhatIsNoPidIsSkipped) { EXPECT_EQ(ParsePids("7\r\n-1\n99999999999\nx\n7\n0"), (std::set{0, 7})); }

TEST(Boards, FirmwareDecidesTheCoresOfAP150) {
  const auto cores = [](const char* firmware) {
    return *DescribeChip({.card_type = "p150b", .firmware = firmware}).capacity_bytes[Kind::kL1] /
           (1536 << 10);
  };
  EXPECT_EQ(cores("80.18.0.0"), 140u);
  EXPECT_EQ(cores("19.4.2.0"), 140u);
  EXPECT_EQ(cores("19.10.0.0"), 120u);
}

TEST(Boards, AGalaxyCfHasSevenDramChannelsWhateverTheDriverCallsIt) {
  EXPECT_EQ(CardType(0x202), "galaxy-blackhole-cf");
  for (const char* name : {"galaxy-blackhole-cf", "galaxy-blackhole", "galaxy-cf"}) {
    const ChipSighting chip = DescribeChip({.card_type = name, .board_id = uint64_t{0x202} << 36 | 7});
    EXPECT_EQ(chip.board, "galaxy-blackhole-cf");
    EXPECT_EQ(chip.capacity_bytes[Kind::kDram], Bytes{28} << 30);
    EXPECT_EQ(chip.capacity_bytes[Kind::kL1], 130 * (1536 << 10));
  }
}

TEST(Boards, AnUnknownBoardHasNoCapacityAndNoRemoteChip) {
  const BoardFacts facts{.arch = "blackhole", .card_type = "p900", .board_id = 1, .asic_id = 2};
  EXPECT_EQ(DescribeChip(facts).unique_id, 2u);
  EXPECT_EQ(DescribeChip(facts).capacity_bytes[Kind::kDram], std::nullopt);
  EXPECT_FALSE(DescribeRemoteChip(facts));
}

TEST(TelemetryHealth, ReadsThatAllFailKeepTheLastValues) {
  TelemetryHealth health(kSecond);
  health.Add({.temperature_celsius = 42}, kSecond);
  health.Add({}, 2 * kSecond);
  const Telemetry shown = health.At(16 * kSecond);
  EXPECT_EQ(shown.state, TelemetryState::kStale);
  EXPECT_EQ(shown.temperature_celsius, 42);
  EXPECT_EQ(shown.age_seconds, 15);
  health.Add({.temperature_celsius = 43}, 17 * kSecond);
  EXPECT_EQ(health.At(17 * kSecond).state, TelemetryState::kOk);
}

TEST(TelemetryHealth, FrozenValuesAreAsOldAsTheLastBeat) {
  TelemetryHealth health(kSecond);
  for (Nanos time = kSecond; time <= 9 * kSecond; time += kSecond) health.Add({.heartbeat = 3}, time);
  EXPECT_EQ(health.At(9 * kSecond).age_seconds, 8);
  EXPECT_FALSE(health.responding());
}

}  // namespace
}  // namespace ttmem
