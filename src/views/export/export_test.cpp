// What a real job cannot be made to do at will: gaps, damage, and the worst case for the page's size.
#include "views/export/export.h"

#include <gtest/gtest.h>

#include <random>

#include "analysis/progress.h"
#include "base/error.h"

namespace ttmem {
namespace {

constexpr Bytes kCapacity = 1'000'000;

Run RunOf(std::vector<Event> events, size_t pools = 1) {
  Job job;
  job.identity.pid = 7;
  job.as_of = 100;
  job.chips.resize(1);
  job.footprints.resize(1);
  job.pools.assign(pools, {.chips = {0}, .banks = 2, .capacity_bytes_per_bank = kCapacity, .peak_bytes = 1});
  return {.jobs = {job},
          .read_events = [events = std::move(events)](size_t, const EventVisitor& visit) { visit(events); }};
}

std::string Written(decltype(WriteCsv) write, const Run& run) {
  std::string output;
  write(run, {}, [&](std::string_view text) { output += text; });
  return output;
}

TEST(Export, TotalsStayRightAcrossGapsAndLostEvents) {
  const std::string csv = Written(WriteCsv, RunOf({{1, EventType::kAllocate, 0, 0, 64, 10},
                                                   {2, EventType::kFree, 0, 0, 999, 10},
                                                   {3, EventType::kAllocate, 0, 0, 64, 20},
                                                   {4, EventType::kGap},
                                                   {4, EventType::kAllocate, 0, 0, 128, 5},
                                                   {5, EventType::kFree, 0, 0, 128, 5}}));
  EXPECT_EQ(csv.substr(csv.find('\n') + 1),
            "0.000000001,7,allocate,dram,0,64,10,20,20,,,,,,,,,,,,,,\n"
            "0.000000003,7,free,dram,0,64,10,20,0,,,,,,,,,,,,,,\n"
            "0.000000003,7,allocate,dram,0,64,20,40,40,,,,,,,,,,,,,,\n"
            "0.000000004,7,free,dram,0,64,20,40,0,,,,,,,,,,,,,,\n"
            "0.000000004,7,gap,,,,,,,,,,,,,,,,,,,,\n"
            "0.000000004,7,allocate,dram,0,128,5,10,10,,,,,,,,,,,,,,\n"
            "0.000000005,7,free,dram,0,128,5,10,0,,,,,,,,,,,,,,\n");
}

TEST(Export, ProgressRisesAcrossPasses) {
  auto run = RunOf({{50, EventType::kAllocate, 0, 0, 64, 10}});
  std::vector<double> shares;
  ReportProgress(run, 2, [&](double done) { shares.push_back(done); });
  for (int pass = 0; pass < 2; ++pass) Written(WriteHtml, run);
  ASSERT_EQ(shares.size(), 2U);
  EXPECT_NEAR(shares[0], 0.25, 1e-6);
  EXPECT_NEAR(shares[1], 0.75, 1e-6);
}

TEST(Export, AnEventThatNamesNothingIsAnError) {
  EXPECT_THROW(Written(WriteCsv, RunOf({{1, EventType::kAllocate, 1, 0, 64, 10}})), Error);
  EXPECT_THROW(Written(WritePerfetto, RunOf({{1, EventType::kKernelLoad, 0, 1, 64, 10}})), Error);
}

TEST(Export, ThePageIsUnder10MbWhenEveryPartOverflows) {
  constexpr uint32_t kPools = 25, kSites = 12'000, kSteps = 256, kRows = 200, kEvents = 900'000;
  constexpr Bytes kRow = kCapacity / kRows, kLarge = 30'000'000'000;
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the test has to repeat.
  const auto any_site = [&] { return static_cast<FactsId>(random() % kSites); };
  std::vector<Event> events;
  events.reserve(kEvents);
  for (uint32_t i = 0; i < kEvents; ++i) {
    events.push_back({i, EventType::kAllocate, i % kPools, any_site(), random() % kRows * kRow, kRow});
  }
  auto run = RunOf(std::move(events), kPools);
  Job& job = run.jobs[0];
  job.as_of = kEvents;
  job.timeline.interval = kEvents / kSteps + 1;
  for (uint32_t step = 0; step < kSteps; ++step)
    job.timeline.steps.push_back({.first = step * job.timeline.interval});
  for (uint32_t site = 1; site < kSites; ++site)
    job.facts.push_back({{{{"model.py", site, std::string(100, 'f')}}}});
  for (PoolId pool = 0; pool < kPools; ++pool) {
    for (Step& step : job.timeline.steps) {
      step.pools.push_back({pool, 0, 0, 0, 0, kLarge});
      for (uint32_t i = 0; i < 6; ++i) step.sites.push_back({pool, pool * 6 + i, 0, 0, 0, kLarge});
    }
    for (int i = 0; i < 600; ++i) job.pools[pool].at_peak.push_back({any_site(), 1000, kLarge});
  }
  Failure failure{.cause = FailureCause::kOutOfMemory,
                  .pool = 0,
                  .message = std::string(3000, '<'),
                  .requested_bytes_per_bank = kRow * 50};
  for (Bytes address = 0; address < kCapacity; address += 1000)
    failure.buffers.push_back({0, any_site(), address, 900});
  job.failures.assign(41, failure);

  const std::string page = Written(WriteHtml, run);
  EXPECT_LT(page.size(), 10'000'000U);
  for (const char* note : {"Of 25 pools", "Of 41 failures", "more sites than fit"}) {
    EXPECT_NE(page.find(note), std::string::npos) << note;
  }
}

}  // namespace
}  // namespace ttmem
