#include "host/local_host.h"

#include <mutex>
#include <utility>

#include "base/numbers.h"
#include "host/host_sources.h"
#include "host/job_search.h"
#include "host/ledger_feed.h"
#include "host/private_folders.h"
#include "host/untracked.h"
#include "sources/allocator/allocator_source.h"
#include "sources/allocator/rights.h"

namespace ttmem {

struct LocalHost::Folders {
  std::mutex mutex;
  std::vector<std::string> paths;
};

LocalHost::LocalHost(HostOptions options, Worker* daemons_worker, bool reads_allocators)
    : options_(std::move(options)),
      is_daemons_(daemons_worker != nullptr),
      monitor_({.follow = options_.watches, .worker = daemons_worker}),
      allocators_(reads_allocators && allocator::IsSwitchedOn() ? std::make_shared<AllocatorSource>()
                                                                : nullptr),
      private_folders_(std::make_shared<Folders>()) {}

Monitor& LocalHost::monitor() {
  if (!std::exchange(has_all_sources_, true)) AddHostSources(monitor_, options_, allocators_);
  return monitor_;
}

// Whether the processes lead to folders that were not known.
bool LocalHost::FindPrivateFolders() {
  std::vector<int32_t> pids = seen_pids_;
  if (named_pid_) pids.push_back(*named_pid_);
  const std::vector<std::string> folders = PrivateLedgerFolders(pids);
  monitor_.ledgers().SetExtraFolders(folders);
  const std::lock_guard lock(private_folders_->mutex);
  return std::exchange(private_folders_->paths, folders) != folders;
}

Snapshot LocalHost::Sample(bool free_blocks) {
  Snapshot snapshot = monitor().TakeSnapshot(free_blocks);
  if (!IsDue(Now() - folders_searched_, kSecond)) return snapshot;
  folders_searched_ = Now();
  seen_pids_.clear();
  for (const Process& process : snapshot.processes) {
    if (process.identity.pid) seen_pids_.push_back(*process.identity.pid);
  }
  return FindPrivateFolders() ? monitor_.TakeSnapshot(free_blocks) : snapshot;
}

Later<std::vector<Job>> LocalHost::FindJobs(const Viewer& viewer, const JobQuery& query) {
  viewer.RequireKnown();
  if (const auto pid = ParseNumber<int32_t>(query.name); pid && !is_daemons_) {
    named_pid_ = pid;
    FindPrivateFolders();
  }
  monitor_.Poll();
  return SearchJobs(monitor_, allocators_, viewer, query);
}

Later<Past> LocalHost::ReadHistory(const Viewer& viewer, const HistoryQuery& query) {
  monitor_.Poll();
  return SearchPast(is_daemons_ ? nullptr : &monitor_, viewer, query);
}

Later<std::unique_ptr<EventFeed>> LocalHost::FollowEvents(const Viewer& viewer, const EventQuery& query) {
  viewer.RequireKnown();
  const Later<std::vector<Job>> named = query.job.empty() ? nullptr : FindJobs(viewer, {.name = query.job});
  return [viewer, query = query, named, folders = private_folders_]() mutable {
    if (named) {
      const Job job = std::move(named().at(0));
      RequireTracker(job);
      query.job = job.id;
    }
    return FollowLedgers(viewer, query, [folders] {
      const std::lock_guard lock(folders->mutex);
      return folders->paths;
    });
  };
}

}  // namespace ttmem
