#include "family/rank.h"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/numbers.h"

namespace ttmem::family {
namespace {

struct RankVariables {
  const char *number, *count;
  std::array<const char*, 2> launch;
};

// Slurm comes last, since it may have started only mpirun's daemons. Its SLURM_NTASKS would not do: a batch
// script has that too, and is no rank.
constexpr RankVariables kRankVariables[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", {"PMIX_NAMESPACE", "SLURM_JOB_ID"}},
    {"PMI_RANK", "PMI_SIZE", {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {"SLURM_JOB_ID", "SLURM_STEP_ID"}}};

constexpr std::string_view kRankMark = "rank:";

// Fit for a field of the word, and for a file's name.
std::string Field(std::string_view text) {
  constexpr size_t kLongest = 128;
  std::string field(text.substr(0, kLongest));
  std::ranges::replace_if(field, [](char c) { return c <= ' ' || c > '~' || c == ':' || c == '/'; }, '_');
  return field;
}

std::optional<Rank> Numbered(std::string_view number_text, std::string_view count_text) {
  const auto number = ParseNumber<uint32_t>(number_text), count = ParseNumber<uint32_t>(count_text);
  if (!number || !count || *number >= *count || *count > kMostRanks) return std::nullopt;
  return Rank{*number, *count};
}

std::string_view LastWord(std::string_view list) { return list.substr(list.rfind(' ') + 1); }

std::string_view WithoutRank(std::string_view list) {
  if (!RankInList(list)) return list;
  return list.substr(0, list.size() - std::min(list.size(), LastWord(list).size() + 1));
}

}  // namespace

std::optional<Rank> RankFromVariables(const std::function<std::string_view(const char*)>& variable) {
  for (const RankVariables& names : kRankVariables) {
    std::optional<Rank> rank = Numbered(variable(names.number), variable(names.count));
    if (!rank) continue;
    if (utsname system{}; uname(&system) == 0) rank->host = Field(system.nodename);
    for (const char* name : names.launch) {
      if (!variable(name).empty()) rank->launch += (rank->launch.empty() ? "" : ".") + Field(variable(name));
    }
    return rank;
  }
  return std::nullopt;
}

std::optional<Rank> OwnRank() {
  return RankFromVariables([](const char* name) {
    const char* const value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  });
}

void AddRank(std::string& list, const Rank& rank) {
  list.append(list.empty() ? "" : " ").append(kRankMark).append(std::to_string(rank.number));
  for (const std::string& field : {std::to_string(rank.count), rank.host, rank.launch})
    list.append(":").append(field);
}

std::optional<Rank> RankInList(std::string_view list) {
  std::string_view rest = LastWord(list);
  if (!rest.starts_with(kRankMark)) return std::nullopt;
  rest.remove_prefix(kRankMark.size());
  std::array<std::string_view, 4> fields;
  for (std::string_view& field : fields) {
    field = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
  }
  std::optional<Rank> rank = Numbered(fields[0], fields[1]);
  if (!rank) return std::nullopt;
  rank->host = Field(fields[2]);
  rank->launch = fields[3];
  return rank;
}

bool OfOneRun(std::string_view list, std::string_view other) {
  const std::optional<Rank> rank = RankInList(list), other_rank = RankInList(other);
  if (rank && other_rank && !rank->launch.empty() && rank->SameLaunch(*other_rank)) return true;
  return !WithoutRank(list).empty() && WithoutRank(list) == WithoutRank(other);
}

bool IsLauncher(std::string_view program) {
  // Some have endings, as in mpirun-ulfm and mpiexec.hydra.
  return program.starts_with("mpirun") || program.starts_with("mpiexec") || program == "orterun" ||
         program == "prterun" || program == "srun" || program == "tt-run";
}

}  // namespace ttmem::family
