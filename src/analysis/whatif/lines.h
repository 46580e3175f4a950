// Which of the job's own lines were running at each step. Equal lines of several jobs are one.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/holders.h"
#include "analysis/whatif/schedule.h"

namespace ttmem {

// A line of the job's code, with the lines that called it. 0 is no line at all.
using PathId = uint32_t;

class Lines {
 public:
  struct Path {
    PathId caller = 0;
    uint32_t line = 0;  // Equal for equal files, numbers and functions.
    uint32_t depth = 0;
    Stack stack;  // Its front is that line.
  };

  Lines(const Schedule& schedule, const Grouping& grouping);

  const Path& operator[](PathId id) const { return paths_[id]; }
  PathId OfFacts(uint32_t facts) const { return of_facts_[facts]; }
  PathId OfStep(StepId step) const { return of_facts_[schedule_.steps[step].facts]; }
  // Equal for the same op, or none.
  uint32_t OpOf(uint32_t facts) const { return ops_[facts]; }
  // The path that lies `level` callers further out.
  PathId Outer(PathId path, uint32_t level) const;
  // How many callers out of `path` lies the function that `other` runs in too.
  uint32_t SharedLevel(PathId path, PathId other) const;
  // How many callers out of `path` lies the line that gets its result: a helper only returns it.
  uint32_t OwnerLevel(PathId path) const;
  PathId Owner(PathId path) const { return Outer(path, OwnerLevel(path)); }
  // Equal for paths whose innermost `level` + 1 lines are, whoever called those. It must have so many.
  uint32_t Tail(PathId path, uint32_t level);

  // Whether a step shows where the job was: a free does not.
  bool IsLocated(StepId step) const;
  // The first located step after the run of `line` that `step` is part of.
  StepId EndOfRun(PathId line, StepId step);

 private:
  PathId Intern(const Stack& stack);
  bool IsUnder(StepId step, PathId line) const;
  void FindRuns(PathId line, StepId step, std::vector<StepId>& bounds) const;

  const Schedule& schedule_;
  const Grouping& grouping_;
  std::vector<Path> paths_{1};
  std::vector<PathId> of_facts_;
  std::vector<uint32_t> ops_;
  std::unordered_map<const void*, PathId> by_stack_;
  std::map<std::tuple<uint32_t, std::string_view, std::string_view>, uint32_t> lines_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> by_caller_, tails_;
  std::unordered_map<PathId, std::vector<StepId>> runs_;  // The bounds of those that were asked about last.
};

// Whether a statement can be added after this line, and would run.
bool CanBeFollowed(const Frame& frame);

}  // namespace ttmem
