#pragma once

#include "host/host.h"
#include "monitor/monitor.h"

namespace ttmem {

class AllocatorSource;

// This machine, as this process reads it.
class LocalHost : public Host {
 public:
  // A daemon has a worker. It records every job in the history.
  explicit LocalHost(HostOptions options, Worker* daemons_worker = nullptr, bool reads_allocators = true);

  Nanos Poll() override { return monitor_.Poll(); }
  Snapshot TakeSnapshot(const Viewer& viewer) override { return viewer.Shown(Sample(/*free_blocks=*/true)); }
  Later<std::vector<Job>> FindJobs(const Viewer& viewer, const JobQuery& query) override;
  Later<Past> ReadHistory(const Viewer& viewer, const HistoryQuery& query) override;
  Later<std::unique_ptr<EventFeed>> FollowEvents(const Viewer& viewer, const EventQuery& query) override;

  // All that there is to see.
  virtual Snapshot Sample(bool free_blocks);
  // With the driver and the rest, which questions about a job can do without.
  Monitor& monitor();

 private:
  bool FindPrivateFolders();

  const HostOptions options_;
  const bool is_daemons_;
  Monitor monitor_;
  std::shared_ptr<AllocatorSource> allocators_;  // Null if they are not read.
  bool has_all_sources_ = false;
  Nanos folders_searched_ = 0;
  std::vector<int32_t> seen_pids_;
  std::optional<int32_t> named_pid_;  // A mock job in a container is seen only if it is asked for.
  // For the feeds, on any thread.
  struct Folders;
  std::shared_ptr<Folders> private_folders_;
};

}  // namespace ttmem
