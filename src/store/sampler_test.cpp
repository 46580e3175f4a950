#include "store/sampler.h"

#include <gtest/gtest.h>

namespace ttmem {
namespace {

using Seconds = std::map<int64_t, Bytes>;

void Add(HistorySampler& sampler, int64_t second, Bytes dram, Bytes high = 0) {
  Snapshot snapshot = {.unix_time = second * kSecond, .chips = {{.id = "c", .key = "c"}}};
  snapshot.chips[0].footprint.memory[Kind::kDram].used_bytes = dram;
  std::vector<PerKind<Bytes>> highs(1);
  highs[0].fill(high);
  sampler.AddReadings(snapshot, highs);
}

Seconds TakeDram(HistorySampler& sampler) {
  Seconds seconds;
  for (const auto& [key, sample] : sampler.Take()) {
    EXPECT_FALSE(sample.used_bytes[Kind::kL1]) << "a high must not make the unknown known";
    seconds[key.first] = sample.used_bytes[Kind::kDram].value_or(0);
  }
  return seconds;
}

TEST(HistorySampler, AReadingStandsForARestButNotForAnOutage) {
  HistorySampler sampler;
  Add(sampler, 100, 7);
  Add(sampler, 104, 8);
  Add(sampler, 110, 9);
  EXPECT_EQ(TakeDram(sampler), (Seconds{{100, 7}, {101, 7}, {102, 7}, {103, 7}, {104, 8}, {110, 9}}));
}

TEST(HistorySampler, AHighCountsOnceAndTheFirstNotAtAll) {
  HistorySampler sampler;
  Add(sampler, 100, 7, 900);
  Add(sampler, 101, 7, 500);
  Add(sampler, 103, 8, 3);
  EXPECT_EQ(TakeDram(sampler), (Seconds{{100, 7}, {101, 500}, {102, 7}, {103, 8}}));
}

}  // namespace
}  // namespace ttmem
