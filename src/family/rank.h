// A process's place in a job that mpirun, tt-run or srun has spread over hosts.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ttmem::family {

inline constexpr uint32_t kMostRanks = 1 << 20;

struct Rank {
  uint32_t number = 0, count = 1;
  std::string host;
  std::string launch;  // The same for all ranks that were started together. Empty if the launcher gives none.

  bool SameLaunch(const Rank& other) const { return launch == other.launch && count == other.count; }
};

// What the launcher has told a process of this host. `variable` gives an empty text for one that is unset.
std::optional<Rank> RankFromVariables(const std::function<std::string_view(const char* name)>& variable);
std::optional<Rank> OwnRank();

// A list of run_list.h may end in the word "rank:NUMBER:COUNT:HOST:LAUNCH".
void AddRank(std::string& list, const Rank& rank);
std::optional<Rank> RankInList(std::string_view list);
// Whether two lists are of one `ttmem run`, or of one launch.
bool OfOneRun(std::string_view list, std::string_view other);

// Whether a program of this name, without its folder, starts ranks.
bool IsLauncher(std::string_view program);

}  // namespace ttmem::family
