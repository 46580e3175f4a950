// Holders, peaks and budgets, and the diff of two runs' peaks.
#include <gtest/gtest.h>

#include "analysis/diff.h"
#include "analysis/sample_job.h"
#include "base/error.h"

namespace ttmem {
namespace {

int BudgetStatus(std::vector<BudgetResult> budgets) { return ExitStatus({std::move(budgets)}); }

TEST(Holders, AreGroupedByLineByCallerOrByStack) {
  Job job = SampleJob();
  const Frame runtime{.file = "ttnn/decorators.py", .line = 5, .runtime = true},
      helper{.file = "/src/util.py", .line = 1};
  const auto from = [&](uint32_t line, uint32_t outer) {
    const FactsId site = AddSite(
        job, {runtime, helper, {.file = "model.py", .line = line}, {.file = "main.py", .line = outer}});
    job.buffers.push_back({.facts = site, .bytes_per_bank = line});
  };
  from(10, 1), from(10, 2), from(30, 1);
  EXPECT_EQ(GroupBySite(job, job.buffers).size(), 1U);
  EXPECT_EQ(GroupBySite(job, job.buffers, {.by_stack = true}).size(), 3U);
  const std::vector<Holder> callers = GroupBySite(job, job.buffers, {.skip_frames = {"util.py"}});
  ASSERT_EQ(callers.size(), 2U);
  EXPECT_EQ(callers[0].used_bytes, 60U);
  EXPECT_EQ(callers[1].count, 2U);
  job.facts.back().site.scope = "decode";
  EXPECT_EQ(GroupBySite(job, job.buffers).size(), 2U);
}

TEST(Peak, OfADeviceOpenedTwiceIsTheHigherOne) {
  Job job = SampleJob();
  job.pools.push_back(job.pools[0]);
  AddToPeak(job, AddLine(job, 1), 100, 0);
  AddToPeak(job, AddLine(job, 2), 300, 1);
  const ttmem::Run run = RunOf(job);
  const Peak peak = FindPeak(run, Kind::kDram);
  EXPECT_EQ(peak.bytes, 300U);
  EXPECT_TRUE(peak.simultaneous);
  ASSERT_EQ(peak.holders.size(), 1U);
  EXPECT_EQ(peak.holders[0].site->frames.front().line, 2U);
}

TEST(Peak, OfPoolsThatShareAChipNamesTheSitesOfAll) {
  Job job = SampleJob();
  job.pools.push_back(job.pools[0]);
  AddToPeak(job, AddLine(job, 1), 100, 0);
  AddToPeak(job, AddLine(job, 2), 300, 1);
  job.footprints[0].memory[Kind::kDram].peak_bytes = 400;
  const ttmem::Run run = RunOf(job);
  const Peak peak = FindPeak(run, Kind::kDram);
  EXPECT_EQ(peak.bytes, 400U);
  EXPECT_FALSE(peak.simultaneous);
  EXPECT_EQ(peak.holders.size(), 2U);
}

TEST(Budget, IsTypedAsPeopleTypeIt) {
  for (const char* text : {"l1_small=1.5gb", "L1-SMALL = 1.5 GiB", "l1_small=1536M"}) {
    EXPECT_EQ(ParseBudget(text).kind, Kind::kL1Small);
    EXPECT_EQ(ParseBudget(text).limit_bytes, Bytes{3} << 29);
  }
  for (const char* text : {"8G", "dram=", "=8G", "hbm=8G", "dram=-1", "dram=lots"})
    EXPECT_THROW(ParseBudget(text), UsageError) << text;
}

TEST(Budget, IsOverFromOneByteMore) {
  Job job = SampleJob();
  AddToPeak(job, AddLine(job, 1), 300);
  job.footprints[0].memory[Kind::kL1].peak_bytes = 0;
  const ttmem::Run run = RunOf(job);
  EXPECT_EQ(BudgetStatus(CheckBudgets(run, {{Kind::kDram, 300}, {Kind::kL1, 0}})), 0);
  EXPECT_EQ(BudgetStatus(CheckBudgets(run, {{Kind::kL1, 0}, {Kind::kDram, 299}})), 3);
}

TEST(Budget, IsNotCheckedIfAnythingCouldHaveBeenMissedUnlessItIsOverAllTheSame) {
  const std::vector<std::function<void(ttmem::Run&)>> losses = {
      [](ttmem::Run& run) { run.unseen.emplace_back("a process is missing"); },
      [](ttmem::Run& run) { run.jobs[0].footprints[0].memory[Kind::kDram].quality = Quality::kLossy; },
      [](ttmem::Run& run) { run.jobs[0].footprints[0].memory[Kind::kDram].peak_is_lower_bound = true; },
      [](ttmem::Run& run) { run.jobs.push_back({.quality = Quality::kUntracked}); }};
  for (const auto& lose : losses) {
    ttmem::Run run = RunOf(SampleJob());
    AddToPeak(run.jobs[0], AddLine(run.jobs[0], 1), 300);
    lose(run);
    EXPECT_EQ(BudgetStatus(CheckBudgets(run, {{Kind::kDram, 300}})), 1);
    EXPECT_EQ(BudgetStatus(CheckBudgets(run, {{Kind::kDram, 299}})), 3);
  }
  EXPECT_EQ(BudgetStatus(CheckBudgets({}, {{Kind::kDram, 300}})), 1);
}

struct Statement {
  uint32_t line;
  std::string source;
  Bytes bytes;
};
using Changes = std::vector<std::tuple<uint32_t, uint32_t, int64_t>>;  // Old line or 0, new line or 0, bytes.

Changes Compare(const std::vector<Statement>& before, const std::vector<Statement>& after,
                const char* new_file = "/src/model.py") {
  const auto run_of = [](const std::vector<Statement>& statements, const char* file) {
    Job job = SampleJob();
    for (const auto& [line, source, bytes] : statements)
      AddToPeak(job, AddLine(job, line, source, file), bytes);
    return RunOf(job);
  };
  const Run old_run = run_of(before, "/src/model.py"), new_run = run_of(after, new_file);
  const auto line = [](const Holder& holder) {
    return holder.site != nullptr ? holder.site->frames.front().line : 0;
  };
  const std::vector<PeakChange> diff = Diff(old_run, new_run);
  Changes changes;
  for (const SiteChange& site : diff[0].sites)
    changes.emplace_back(line(site.before), line(site.after), site.bytes());
  return changes;
}

TEST(Diff, FollowsLinesThatShiftOntoEachOthersNumbers) {
  for (const char* file : {"/src/model.py", "/other/checkout/model.py", "/src/renamed.py"}) {
    EXPECT_EQ(Compare({{10, "a = f()", 1}, {11, "b = f()", 20}, {12, "c = f()", 300}},
                      {{11, "a = f()", 1}, {12, "b = f()", 25}, {13, "c = f()", 300}}, file),
              (Changes{{11, 12, 5}}));
  }
}

TEST(Diff, FollowsALineThatWasEditedAndMoved) {
  EXPECT_EQ(
      Compare({{10, "a = f(1)", 10}, {11, "b = f(2)", 20}}, {{20, "b = f(2)", 20}, {21, "a = f(4)", 40}}),
      (Changes{{10, 21, 30}}));
}

TEST(Diff, KeepsARemovedAndAnAddedLineApart) {
  EXPECT_EQ(Compare({{10, "a = f()", 10}}, {{10, "z = g()", 70}}), (Changes{{0, 10, 70}, {10, 0, -10}}));
}

TEST(Diff, TellsEqualLinesApartByTheirOrder) {
  EXPECT_EQ(Compare({{10, "x = f(x)", 1}, {20, "x = f(x)", 2}}, {{20, "x = f(x)", 1}, {35, "x = f(x)", 9}}),
            (Changes{{20, 35, 7}}));
}

TEST(Diff, WithoutSourceTextGoesByTheCommonShift) {
  EXPECT_EQ(Compare({{10, "a = f()", 1}, {14, "b = f()", 2}, {21, "c = f()", 3}},
                    {{12, "", 50}, {15, "", 1}, {19, "", 2}, {26, "", 3}}),
            (Changes{{0, 12, 50}}));
}

}  // namespace
}  // namespace ttmem
