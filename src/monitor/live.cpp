#include "monitor/live.h"

#include <utility>

#include "base/error.h"
#include "client/daemon_client.h"
#include "monitor/host_sources.h"
#include "monitor/monitor.h"

namespace ttmem {

struct Live::State {
  Options options;
  std::optional<DaemonClient> daemon;
  std::unique_ptr<Monitor> monitor;
  std::vector<std::string> ended;  // Kept for one more snapshot, so that their last failures can be read.

  bool answered = false;

  // A watch outlives the remote daemon's restart, but shows no figures meanwhile.
  Snapshot FromRemote(const DaemonClient& remote) {
    try {
      Snapshot snapshot = remote.ReadSnapshot();
      answered = true;
      return snapshot;
    } catch (const Error& error) {
      if (!answered) throw;
      return {.unix_time = UnixNow(), .notices = {error.what()}};
    }
  }

  Monitor& Alone() {
    if (!monitor) {
      monitor = std::make_unique<Monitor>(LedgerOptions{.follow = !options.once});
      AddHostSources(*monitor,
                     {.remote = options.remote, .once = options.once, .interval = options.interval});
      monitor->Poll();
    }
    return *monitor;
  }
};

Live::Live(Options options) : state_(std::make_unique<State>()) {
  if (options.remote && RemoteDaemon()) {
    throw UsageError("--remote opens this host's devices; with --host, it is the daemon that needs it");
  }
  state_->options = options;
}
Live::~Live() = default;

bool Live::through_daemon() const { return state_->daemon.has_value(); }

Nanos Live::Poll() { return state_->monitor ? state_->monitor->Poll() : kSecond; }

Snapshot Live::TakeSnapshot() {
  std::string problem;
  if (!state_->daemon && !state_->options.remote) state_->daemon = DaemonClient::Connect(&problem);
  if (state_->daemon && RemoteDaemon()) return state_->FromRemote(*state_->daemon);
  try {
    if (state_->daemon) {
      Snapshot snapshot = state_->daemon->ReadSnapshot();
      state_->monitor.reset();
      return snapshot;
    }
  } catch (const Error& error) {
    problem = error.what();
    state_->daemon.reset();
  }
  Monitor& monitor = state_->Alone();
  Snapshot snapshot = monitor.TakeSnapshot();
  if (!problem.empty()) snapshot.notices.push_back("working without the daemon: " + problem);
  if (!state_->options.once) {
    // An open ledger cannot give back its memory.
    for (const std::string& id : std::exchange(state_->ended, {})) monitor.ledgers().Forget(id, false);
    for (const JobEntry& job : monitor.ledgers().List()) {
      if (!job.running) state_->ended.push_back(job.id);
    }
  }
  return snapshot;
}

Job Live::ReadJob(const std::string& job_id) {
  return state_->daemon ? state_->daemon->ReadJob(job_id) : state_->Alone().ledgers().Read(job_id);
}

}  // namespace ttmem
