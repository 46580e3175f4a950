#include "family/rank.h"

#include <gtest/gtest.h>

#include <map>

#include "family/run_list.h"

namespace ttmem::family {
namespace {

// "1 of 4 in 7.0", or "none".
std::string Told(std::map<std::string, std::string> variables) {
  const auto rank = RankFromVariables([&](const char* name) { return std::string_view(variables[name]); });
  return rank ? std::to_string(rank->number) + " of " + std::to_string(rank->count) + " in " + rank->launch
              : "none";
}

TEST(Rank, ComesFromEachLauncher) {
  EXPECT_EQ(
      Told({{"OMPI_COMM_WORLD_RANK", "1"}, {"OMPI_COMM_WORLD_SIZE", "4"}, {"PMIX_NAMESPACE", "a b:c@1"}}),
      "1 of 4 in a_b_c@1");
  EXPECT_EQ(Told({{"PMI_RANK", "0"}, {"PMI_SIZE", "2"}}), "0 of 2 in ");
  EXPECT_EQ(Told({{"SLURM_PROCID", "2"},
                  {"SLURM_STEP_NUM_TASKS", "3"},
                  {"SLURM_JOB_ID", "7"},
                  {"SLURM_STEP_ID", "0"}}),
            "2 of 3 in 7.0");
}

TEST(Rank, OfMpirunGoesBeforeThatOfTheSlurmTaskAboveIt) {
  EXPECT_EQ(Told({{"OMPI_COMM_WORLD_RANK", "5"},
                  {"OMPI_COMM_WORLD_SIZE", "8"},
                  {"SLURM_PROCID", "1"},
                  {"SLURM_STEP_NUM_TASKS", "2"}}),
            "5 of 8 in ");
}

TEST(Rank, IsUnknownInABatchScriptAndFromImpossibleNumbers) {
  EXPECT_EQ(Told({{"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "4"}, {"SLURM_JOB_ID", "7"}}), "none");
  for (const char* count : {"", "2", "-3", "3x", "4000000000"})
    EXPECT_EQ(Told({{"PMI_RANK", "2"}, {"PMI_SIZE", count}}), "none") << count;
}

TEST(Rank, TravelsBesideTheRuns) {
  std::string list = "+outer inner";
  EXPECT_FALSE(RankInList(list));
  AddRank(list, {3, 4, "node7", "7.0"});
  const Rank read = RankInList(list).value_or(Rank());
  EXPECT_EQ(std::tie(read.number, read.count, read.host, read.launch), std::tuple(3, 4, "node7", "7.0"));
  EXPECT_EQ(TieTo("outer", list), Tie::kEntered);
  EXPECT_EQ(TieTo("inner", list), Tie::kNamed);
}

TEST(Rank, RanksOfOneLaunchAreOneRun) {
  EXPECT_TRUE(OfOneRun("+a rank:0:2:h:7", "+b rank:1:2:h:7"));
  EXPECT_TRUE(OfOneRun("+a rank:0:2:h:7", "+a"));
  EXPECT_FALSE(OfOneRun("rank:0:2:h:7", "rank:1:2:h:8"));
  EXPECT_FALSE(OfOneRun("rank:0:2:h:", "rank:1:2:h:"));
  EXPECT_FALSE(OfOneRun("", ""));
}

}  // namespace
}  // namespace ttmem::family
