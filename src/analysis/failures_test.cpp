#include "analysis/failures.h"

#include <gtest/gtest.h>

#include <random>

#include "analysis/sample_job.h"

namespace ttmem {
namespace {

Buffer At(Bytes address, Bytes size, FactsId site = 0) {
  return {.facts = site, .address = address, .bytes_per_bank = size};
}

Failure OutOfMemory(Bytes size, std::vector<Buffer> buffers) {
  return {.cause = FailureCause::kOutOfMemory,
          .pool = 0,
          .requested_bytes_per_bank = size,
          .buffers = std::move(buffers)};
}

// Byte by byte, and independent of the code under test.
bool Fits(Range range, const std::vector<Buffer>& buffers, unsigned freed, Bytes size) {
  std::vector<bool> taken(range.end + 64);
  for (size_t i = 0; i < buffers.size(); ++i) {
    if ((freed >> i & 1) == 0)
      std::fill_n(taken.begin() + buffers[i].address, buffers[i].bytes_per_bank, true);
  }
  Bytes run = 0;
  for (Bytes at = range.begin; at < range.end && run < size; ++at) run = taken[at] ? 0 : run + 1;
  return run == size;
}

TEST(Holes, AreTheRunsOfBytesThatNoBufferCovers) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<Buffer> buffers;  // They may touch, overlap, or lie outside the range.
    std::vector<bool> taken(160);
    for (Bytes count = random() % 9, address = 0; count > 0; --count) {
      buffers.push_back(At(address += random() % 12, 1 + random() % 10));
      std::fill_n(taken.begin() + address, buffers.back().bytes_per_bank, true);
    }
    const Range range{random() % 20, 20 + random() % 60};

    std::vector<std::pair<Bytes, Bytes>> expected, found;
    Bytes total = 0, largest = 0;
    for (Bytes at = range.begin; at < range.end; ++at) {
      if (taken[at]) continue;
      if (expected.empty() || expected.back().second != at) expected.emplace_back(at, at);
      largest = std::max(largest, ++expected.back().second - expected.back().first);
      ++total;
    }
    for (const Range& hole : Holes(range, buffers)) found.emplace_back(hole.begin, hole.end);
    EXPECT_EQ(found, expected);
    const FreeSpace space = MeasureFreeSpace(range, buffers);
    EXPECT_EQ(std::tuple(space.holes, space.total, space.largest),
              std::tuple(expected.size(), total, largest));
  }
}

TEST(Blockers, AreTheFewestAndThenTheSmallestOfAllSubsets) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<Buffer> buffers;
    Bytes end = 0;
    for (size_t count = random() % 9; count > 0; --count) {
      buffers.push_back(At(end + random() % 2 * (random() % 8), 1 + random() % 8));
      end = AddressRange(buffers.back()).end;
    }
    const Range range{random() % 2 * (random() % 12), end + random() % 8};  // It may begin inside a buffer.
    const Bytes size = 1 + random() % (end + 4);

    std::optional<std::pair<size_t, Bytes>> best;
    for (unsigned freed = 0; freed < 1U << buffers.size(); ++freed) {
      std::pair<size_t, Bytes> cost;
      for (size_t i = 0; i < buffers.size(); ++i) {
        if ((freed >> i & 1) != 0) cost = {cost.first + 1, cost.second + buffers[i].bytes_per_bank};
      }
      if ((!best || cost < *best) && Fits(range, buffers, freed, size)) best = cost;
    }

    const std::optional<Clearing> clearing = FindClearing(range, buffers, size);
    ASSERT_EQ(clearing.has_value(), best.has_value());
    if (!clearing) continue;
    unsigned freed = 0;
    Bytes bytes = 0;
    for (const Buffer& blocker : clearing->buffers) {
      freed |= 1U << (&blocker - buffers.data());
      bytes += blocker.bytes_per_bank;
    }
    EXPECT_TRUE(Fits(range, buffers, freed, size));
    EXPECT_EQ(std::pair(clearing->buffers.size(), bytes), *best);
  }
}

// A search that is not linear would take hours here.
TEST(Blockers, AreFoundAmongAMillionBuffers) {
  constexpr Bytes kCount = 1'000'000;
  const Job job = SampleJob(0, 2 * kCount);
  Failure failure = OutOfMemory(kCount - 1, {});
  failure.buffers.reserve(kCount);
  for (Bytes i = 0; i < kCount; ++i) failure.buffers.push_back(At(2 * i, 1));
  const Explanation e = Explain(job, failure);
  EXPECT_EQ(e.verdict, Verdict::kFragmented);
  EXPECT_EQ(e.blockers.size(), kCount / 2 - 1);
}

TEST(Verdict, ChangesExactlyAtEachLimit) {
  const Job job = SampleJob();
  const std::vector<Buffer> buffers{At(1100, 200), At(1600, 200)};  // Holes of 100, 300 and 200.
  const std::tuple<Bytes, Verdict, std::optional<Bytes>, size_t> cases[] = {
      {300, Verdict::kOther, std::nullopt, 0}, {301, Verdict::kFragmented, 1, 1},
      {600, Verdict::kFragmented, 300, 1},     {601, Verdict::kFull, 1, 1},
      {1000, Verdict::kFull, 400, 2},          {1001, Verdict::kTooLarge, 1, 0}};
  for (const auto& [size, verdict, short_by, blockers] : cases) {
    SCOPED_TRACE(size);
    const Failure failure = OutOfMemory(size, buffers);
    const Explanation e = Explain(job, failure);
    EXPECT_EQ(e.verdict, verdict);
    EXPECT_EQ(e.short_by, short_by);
    EXPECT_EQ(e.blockers.size(), blockers);
    EXPECT_EQ(e.free, 600U);
    EXPECT_EQ(e.largest_free, 300U);
  }
}

TEST(Verdict, IgnoresHolesBelowTheAddressLimit) {
  const Job job = SampleJob();
  Failure failure = OutOfMemory(300, {At(1500, 400)});
  failure.address_limit = 1500;
  const Explanation e = Explain(job, failure);
  EXPECT_EQ(e.verdict, Verdict::kFull);
  EXPECT_EQ(e.free, 100U);
}

TEST(Verdict, IsNotGuessedWithoutTheBuffers) {
  const Job job = SampleJob();
  Failure failure = OutOfMemory(900, {});
  failure.buffers_complete = false;
  EXPECT_EQ(Explain(job, failure).verdict, Verdict::kOther);
  EXPECT_EQ(Explain(job, failure).free, std::nullopt);
  failure.requested_bytes_per_bank = 1001;
  EXPECT_EQ(Explain(job, failure).verdict, Verdict::kTooLarge);
}

TEST(Clash, IsBlockedByEveryBufferBelowTheProgramsEnd) {
  const Job job = SampleJob();
  const Failure failure{.cause = FailureCause::kL1Clash,
                        .pool = 0,
                        .program_end = 1500,
                        .program_ceiling = 1200,
                        .buffers = {At(1200, 100), At(1400, 100), At(1500, 100)}};
  const Explanation e = Explain(job, failure);
  EXPECT_EQ(e.requested, 500U);
  EXPECT_EQ(e.short_by, 300U);
  EXPECT_EQ(e.blockers.size(), 2U);
}

TEST(Advice, NamesThePaddingOfTensorsAndNotTheRoundingOfOneBuffer) {
  Job job = SampleJob(1000, 10'000);
  const FactsId tight = AddLine(job, 1), padded = AddLine(job, 2);
  Failure failure = OutOfMemory(2000, {At(1000, 7000, tight), At(8000, 2048, padded)});
  failure.buffers[1].requested_bytes = 100;
  EXPECT_TRUE(Explain(job, failure).advice.empty());
  job.facts[padded].site.role = Role::kTensor;
  job.facts[padded].tensor = std::make_shared<const Tensor>(Tensor{{1, 32}, {32, 32}, "float32", "tile"});
  const Explanation e = Explain(job, failure);
  ASSERT_EQ(e.advice.size(), 1U);
  EXPECT_EQ(e.advice[0].bytes_per_bank, 31U * 32 * 4 / 2);
  EXPECT_EQ(e.advice[0].site, &job.SiteOf(padded));
}

TEST(Blockers, AreAnOlderTensorOfTheJobsIfTheCallsOwnAreInTheWay) {
  Job job = SampleJob();
  const FactsId tensor = AddLine(job, 1), temporary = AddLine(job, 2);
  job.facts[temporary].site.role = Role::kTemporary;
  Failure failure = OutOfMemory(
      400, {At(1000, 100, tensor), At(1100, 250, tensor), At(1350, 200, tensor), At(1550, 200, temporary)});
  for (Buffer& buffer : failure.buffers) buffer.time = buffer.address;
  failure.inputs = {1350};
  Explanation e = Explain(job, failure);
  ASSERT_EQ(e.blockers.size(), 1U);
  EXPECT_EQ(std::tuple(e.blockers[0].address, e.blockers_make_way, e.own.size()),
            std::tuple(1100U, true, 2U));
  failure.requested_bytes_per_bank = 700;
  e = Explain(job, failure);
  EXPECT_TRUE(e.op_needs_too_much && e.blockers.empty());
}

TEST(Advice, NamesOnlyAnIdleRegionThatWasCutFromThisPool) {
  Job job = SampleJob();
  job.pools.push_back({.kind = Kind::kL1Small, .banks = 2, .capacity_bytes_per_bank = 400});
  job.pools.push_back({.kind = Kind::kTrace, .group = 1, .banks = 2, .capacity_bytes_per_bank = 400});
  job.pools.push_back({.kind = Kind::kTrace, .banks = 2, .capacity_bytes_per_bank = 400, .peak_bytes = 20});
  const Failure failure = OutOfMemory(200, {At(1000, 900)});
  const Explanation e = Explain(job, failure);
  ASSERT_EQ(e.advice.size(), 1U);
  EXPECT_EQ(e.advice[0].region, &job.pools.back());
  EXPECT_EQ(e.advice[0].bytes_per_bank, 390U);
  job.pools.back().peak_bytes = 600;
  EXPECT_TRUE(Explain(job, failure).advice.empty());
}

TEST(Holes, SurviveBuffersThatOverlapOrLieOutside) {
  const std::vector<Buffer> buffers{At(0, 1100), At(1050, 10), At(1500, ~Bytes{0}), At(5000, 1)};
  const std::vector<Range> holes = Holes({1000, 2000}, buffers);
  ASSERT_EQ(holes.size(), 1U);
  EXPECT_EQ(std::pair(holes[0].begin, holes[0].end), std::pair(Bytes{1100}, Bytes{1500}));
}

TEST(Headroom, IsNegativeIfTheLargestProgramWouldNowClash) {
  Job job = SampleJob();
  job.pools[0].kind = Kind::kL1;
  EXPECT_EQ(AtEnd(job, 0).programs, nullptr);
  job.programs.push_back({.base = 1000, .end = 1100, .peak_end = 1700});
  EXPECT_EQ(DescribeL1(AtEnd(job, 0)).peak_headroom, 300);
  job.buffers = {At(1600, 400)};
  EXPECT_EQ(DescribeL1(AtEnd(job, 0)).headroom, 500);
  EXPECT_EQ(DescribeL1(AtEnd(job, 0)).peak_headroom, -100);
}

}  // namespace
}  // namespace ttmem
