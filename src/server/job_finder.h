// Finds jobs for a viewer, in the ledgers and then in the history. Every job that leaves the daemon passes
// the access rules here.
#pragma once

#include "monitor/monitor.h"
#include "server/access.h"

namespace ttmem {

// Every call throws an HttpError if there is no such job, or the viewer may not see it.
class JobFinder {
 public:
  explicit JobFinder(Monitor& monitor) : monitor_(monitor) {}

  // A pid that several jobs have had means the latest.
  Job Find(const Viewer& viewer, const std::string& pid_or_id);
  // Of the viewer's own; over TCP, anyone's.
  Job Latest(const Viewer& viewer, bool with_failure);

  // These leave out what the viewer may not see.
  std::vector<Job> Running(const Viewer& viewer);
  std::vector<Job> RecentlyFailed(const Viewer& viewer);

 private:
  std::vector<JobEntry> List();
  std::vector<Job> ReadAll(const std::function<bool(const JobEntry&)>& wanted);

  Monitor& monitor_;
};

}  // namespace ttmem
