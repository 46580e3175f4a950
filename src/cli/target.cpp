#include "cli/target.h"

#include <unistd.h>

#include "base/numbers.h"
#include "host/untracked.h"
#include "monitor/monitor.h"
#include "store/run_file.h"

namespace ttmem {

bool IsRunFile(const std::string& target) {
  if (target.empty()) return false;
  return access(target.c_str(), F_OK) == 0 ||
         !(ParseNumber<int32_t>(target) > 0 || target.starts_with("ttmem."));
}

Run LoadTarget(Host& host, const std::string& target, JobQuery::Which otherwise, bool needs_tracker) {
  if (IsRunFile(target)) {
    Run run = ReadRunFile(target);
    Run made = MakeRun(std::move(run.jobs), run.unseen);
    run.jobs = std::move(made.jobs);
    run.snapshot = std::move(made.snapshot);
    run.snapshot.host.clear();  // The file may come from anywhere.
    return run;
  }
  Run run = MakeRun(host.FindJob({target.empty() ? otherwise : JobQuery::Which::kNamed, target}));
  if (needs_tracker) RequireTracker(run.jobs.at(0));
  if (!host.other_name().empty()) run.snapshot.host = host.other_name();
  return run;
}

}  // namespace ttmem
