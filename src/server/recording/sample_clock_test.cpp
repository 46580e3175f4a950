#include "server/recording/sample_clock.h"

#include <gtest/gtest.h>

namespace ttmem {
namespace {

// Takes the sample that is due, and returns the time until the next.
Nanos Step(SampleClock& clock, Bytes dram) {
  const Nanos now = clock.due();
  Snapshot sample = {.chips = {{}}};
  sample.chips[0].footprint.memory[Kind::kDram].used_bytes = dram;
  clock.Begin(now);
  clock.Note(sample);
  return clock.due() - now;
}

Nanos Settle(SampleClock& clock) {
  for (int i = 0; i < 4; ++i) EXPECT_EQ(Step(clock, 7), kSecond);
  return Step(clock, 7);
}

TEST(SampleClock, RestsUntilASampleDiffersOrSomethingStirs) {
  SampleClock clock;
  EXPECT_EQ(Settle(clock), 4 * kSecond);
  EXPECT_EQ(Step(clock, 8), kSecond);
  EXPECT_EQ(Settle(clock), 4 * kSecond);
  const Nanos now = clock.due() - 2 * kSecond;
  clock.NoteActivity(now);
  EXPECT_LE(clock.due(), now);
}

TEST(SampleClock, RestsForAWholePartOfAnExportersPeriod) {
  for (const auto& [period, rest] : {std::pair(15'000, 3750), {2000, 2000}, {500, 1000}, {60'000, 4000}}) {
    SampleClock clock(period * kMillisecond);
    EXPECT_EQ(Settle(clock), rest * kMillisecond);
  }
}

}  // namespace
}  // namespace ttmem
