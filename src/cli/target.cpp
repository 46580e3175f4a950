#include "cli/target.h"

#include <unistd.h>

#include <set>

#include "base/error.h"
#include "base/numbers.h"
#include "cli/file_pattern.h"
#include "host/untracked.h"
#include "monitor/join_runs.h"
#include "monitor/monitor.h"
#include "store/output_file.h"
#include "store/run_file.h"

namespace ttmem {
namespace {

Run LoadFiles(const std::vector<std::string>& patterns) {
  std::vector<RecordedRun> files;
  std::set<std::string> seen;
  for (const std::string& pattern : patterns) {
    for (const std::string& path : MatchingFiles(pattern)) {
      if (seen.insert(ResolvedPath(path)).second) files.push_back({path, ReadRunFile(path)});
    }
  }
  return JoinRuns(std::move(files));
}

}  // namespace

bool IsRunFile(const std::string& target) {
  if (target.empty()) return false;
  return access(target.c_str(), F_OK) == 0 ||
         !(ParseNumber<int32_t>(target) > 0 || target.starts_with("ttmem."));
}

Run LoadTarget(Host& host, const std::string& target, JobQuery::Which otherwise, bool needs_tracker) {
  if (IsRunFile(target)) return LoadFiles({target});
  Run run = MakeRun(host.FindJob({target.empty() ? otherwise : JobQuery::Which::kNamed, target}));
  if (needs_tracker) RequireTracker(run.jobs.at(0));
  if (!host.other_name().empty()) run.snapshot.host = host.other_name();
  return run;
}

Run LoadTarget(Host& host, const std::vector<std::string>& targets, JobQuery::Which otherwise,
               bool needs_tracker) {
  if (targets.size() < 2)
    return LoadTarget(host, targets.empty() ? std::string() : targets[0], otherwise, needs_tracker);
  for (const std::string& target : targets) {
    if (!IsRunFile(target))
      throw UsageError("'" + target + "' was not expected: only run files can be named together");
  }
  return LoadFiles(targets);
}

}  // namespace ttmem
