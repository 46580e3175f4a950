#include "analysis/replay.h"

#include <gtest/gtest.h>

#include <random>

#include "analysis/moment.h"
#include "analysis/sample_job.h"

namespace ttmem {
namespace {

using Row = std::tuple<Bytes, Bytes, Bytes, FactsId, Nanos>;

std::vector<Row> Rows(std::span<const Buffer> buffers) {
  std::vector<Row> rows;
  for (const Buffer& b : buffers)
    rows.emplace_back(b.address, b.bytes_per_bank, b.requested_bytes, b.facts, b.time);
  return rows;
}

constexpr Bytes kAddresses = 6;

// Looks back from the end for the last word on each address.
std::vector<Buffer> LiveAfter(std::span<const Event> events, PoolId pool) {
  std::vector<Buffer> live;
  for (Bytes address = 0; address < kAddresses; ++address) {
    std::optional<FactsId> facts;
    for (auto e = events.rbegin(); e != events.rend() && e->type != EventType::kGap; ++e) {
      if (!e->has_pool() || e->pool != pool || e->address != address) continue;
      if (e->type == EventType::kFree) break;
      if (!facts) facts = e->facts;
      if (e->type == EventType::kDescribe) continue;
      live.push_back({pool, *facts, address, e->bytes_per_bank, e->requested_bytes, e->time});
      break;
    }
  }
  return live;
}

Bytes Used(const Job& job, const std::vector<Buffer>& buffers) {
  Bytes used = 0;
  for (const Buffer& buffer : buffers) used += job.UsedBytes(buffer);
  return used;
}

struct Totals final : ReplayListener {
  void Allocated(const Buffer& buffer, Bytes pool_bytes) override {
    ++open;
    told[buffer.pool] = pool_bytes;
  }
  void Freed(const Buffer& buffer, const Event& /*cause*/, Bytes pool_bytes) override {
    --open;
    told[buffer.pool] = pool_bytes;
  }
  void Kept(const Buffer& /*buffer*/) override { --open; }

  std::array<Bytes, 2> told{};
  int open = 0;
};

// With few addresses, many frees name nothing and many allocations meet a live buffer.
TEST(Replayer, AgreesWithBruteForceAtEveryMomentAndAtThePeaks) {
  using enum EventType;
  Job job = SampleJob();
  job.pools.push_back({.banks = 3});
  job.facts.assign(4, {.label = "so that no change is a correction"});
  for (uint32_t seed = 1; seed <= 50; ++seed) {
    std::minstd_rand random(seed);
    std::vector<Event> events;
    Totals totals;
    Replayer replayer(job, &totals);
    std::array<std::vector<Buffer>, 2> at_peak;
    for (Nanos step = 0; step < 120; ++step) {
      const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
      const EventType type =
          below(40) == 0 ? kGap : std::array{kAllocate, kAllocate, kFree, kDescribe, kKernelLoad}[below(5)];
      events.push_back({step / 3, type, below(2), below(4), below(kAddresses), 1 + below(9), below(9)});
      replayer.Apply(events.back());
      for (const PoolId pool : {0, 1}) {
        const std::vector<Buffer> live = LiveAfter(events, pool);
        ASSERT_EQ(Rows(replayer.Buffers(pool)), Rows(live)) << seed;
        ASSERT_EQ(totals.told[pool], Used(job, live)) << seed;
        if (Used(job, live) > Used(job, at_peak[pool])) at_peak[pool] = live;
      }
    }
    replayer.Finish();
    EXPECT_EQ(totals.open, 0);

    ttmem::Run run = RunOf(job);
    run.read_events = [&](size_t, const EventVisitor& visit) { visit(events); };
    const Moment peaks = AtPeaks(run);
    for (const PoolId pool : {0, 1}) EXPECT_EQ(Rows(peaks.at(pool).buffers), Rows(at_peak[pool])) << seed;
  }
}

TEST(Moment, OfTheFailureIsThatOfTheLatestRepeat) {
  Job job = SampleJob();
  job.failures = {{.pool = 0, .time = 1, .last_time = 9, .buffers = {{.address = 1100}}},
                  {.pool = 0, .time = 5, .buffers = {{.address = 1200}}},
                  {.time = 20}};
  const ttmem::Run run = RunOf(job);
  const Moment moment = AtFailure(run);
  ASSERT_EQ(moment.size(), 1U);
  EXPECT_EQ(moment[0].time, 9);
  EXPECT_EQ(moment[0].buffers[0].address, 1100U);
}

}  // namespace
}  // namespace ttmem
