#include "server/daemon.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "monitor/host_sources.h"
#include "server/alerts/alerts.h"
#include "server/api.h"
#include "server/dashboard.h"
#include "server/failure_counts.h"
#include "server/job_log.h"
#include "server/legacy/listener.h"
#include "server/log.h"
#include "server/private_folders.h"
#include "server/push/otlp_exporter.h"
#include "server/sample_clock.h"
#include "server/systemd.h"

namespace ttmem {
namespace {

// Connections and ledgers each take a descriptor, and the usual soft limit is 1024.
void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::max(limit.rlim_cur, std::min<rlim_t>(limit.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Anyone can make a file at the default path, and must not be able to keep the daemon from starting by it.
std::unique_ptr<SocketFile> OpenLegacySocket(const DaemonConfig& config, std::vector<std::string>& notices) {
  if (config.legacy_socket == kNoSocket) return nullptr;
  if (!config.legacy_socket.empty())
    return std::make_unique<SocketFile>(config.legacy_socket, config.socket_group);
  try {
    return std::make_unique<SocketFile>(kDefaultLegacySocket, config.socket_group);
  } catch (const Error& error) {
    notices.push_back(std::string("legacy clients are not served: ") + error.what());
    Log(Level::kWarning, notices.back());
    return nullptr;
  }
}

class Daemon {
 public:
  explicit Daemon(DaemonConfig config)
      : config_(std::move(config)),
        socket_(config_.socket, config_.socket_group),
        legacy_socket_(OpenLegacySocket(config_, notices_)),
        monitor_({.follow = true}),
        alerts_(config_.alerts, monitor_.ledgers()),
        recorder_(monitor_, {.max_bytes = config_.history_max_bytes}, config_.keep_ended_ledgers),
        router_(config_.access, static_cast<double>(config_.queries_per_second)),
        http_(loop_, [this](const Request& request) { return router_.Handle(request); }, config_.limits) {
    AddHostSources(monitor_, {.remote = config_.remote_telemetry, .umd_python = config_.umd_python});
    if (config_.verbose) monitor_.ledgers().on_events = LogEvents;
    recorder_.Add(job_log_);
    recorder_.Add(events_);
    recorder_.Add(failures_);
    recorder_.Add(alerts_);
    if (!config_.otlp.endpoint.url.empty()) recorder_.Add(otlp_.emplace(config_.otlp));
    AddStatusRoutes(router_, [this] { return TakeSnapshot(FreeBlocks::kMeasure); }, events_);
    AddJobRoutes(router_, jobs_);
    AddAllocationRoute(router_, feeds_);
    AddHistoryRoutes(router_, recorder_);
    AddDashboardRoutes(router_, jobs_);
    Listen();
  }

  void Run() {
    Sample();  // What happened before the start is recorded before any client is heard.
    if (const int hint = monitor_.ledgers().fd(); hint >= 0)
      loop_.WhenReadable(hint, [this] { ticker_.RunNow(); });  // Or the unread hint would wake us again.
    monitor_.ledgers().on_milestone = [this] { milestone_ = true, ticker_.RunSoon(); };  // A query polls too.
    events_.on_subscribe = [this] { ticker_.RunSoon(); };
    Log(Level::kInfo, "ready",
        {{"socket", socket_.path()},
         {"legacy_socket", legacy_socket_ ? legacy_socket_->path() : ""},
         {"url", config_.listen ? (config_.tls.key.empty() ? "http://" : "https://") + config_.listen->text()
                                : ""}});
    NotifySystemd("READY=1");
    loop_.Run();
    NotifySystemd("STOPPING=1");
    recorder_.Flush();
    alerts_.Close();
    if (otlp_) otlp_->Close();
    Log(Level::kInfo, "stopped");
  }

 private:
  void Listen() {
    http_.Serve(socket_.TakeSocket());
    if (config_.listen) {
      http_.Serve(ListenTcp(*config_.listen),
                  config_.tls.key.empty() ? std::nullopt : std::optional(config_.tls));
    }
    if (legacy_socket_) legacy_.emplace(loop_.context(), legacy_socket_->TakeSocket(), monitor_);
  }

  // All routine work hangs on one timer, since at rest the waking costs more than the work.
  Nanos Tick() {
    if (Now() >= clock_.due()) Sample();
    const Nanos next_poll = Now() + monitor_.Glance();
    if (std::exchange(milestone_, false)) recorder_.FollowJobs();
    const uint64_t activity = monitor_.ledgers().activity();
    if (std::exchange(activity_, activity) != activity || events_.watched()) clock_.Stir(Now());
    return std::min(next_poll, clock_.due()) - Now();
  }

  // Whether the processes lead to folders that were not known.
  bool FindPrivateFolders(const Snapshot& snapshot) {
    if (!IsDue(Now() - folders_searched_, kSecond)) return false;
    folders_searched_ = Now();
    std::vector<std::string> folders = PrivateLedgerFolders(snapshot.processes);
    if (folders == private_folders_) return false;
    monitor_.ledgers().SetExtraFolders(private_folders_ = std::move(folders));
    return true;
  }

  Snapshot TakeSnapshot(FreeBlocks free_blocks) {
    Snapshot snapshot = monitor_.TakeSnapshot(free_blocks);
    if (FindPrivateFolders(snapshot)) snapshot = monitor_.TakeSnapshot(free_blocks);
    recorder_.history().Report(snapshot);
    snapshot.notices.insert(snapshot.notices.end(), notices_.begin(), notices_.end());
    for (const auto& [name, count] : http_.counters()) snapshot.counters[name] += count;
    for (const auto& [name, count] : router_.counters()) snapshot.counters[name] += count;
    failures_.Report(snapshot.counters);
    alerts_.Report(snapshot.counters);
    if (otlp_) otlp_->Report(snapshot.counters);
    return snapshot;
  }

  bool WantsFreeBlocks() const {
    const auto fragmentation = [](const AlertRule& rule) {
      return rule.condition == Condition::kFragmentation;
    };
    return events_.watched() || std::ranges::any_of(config_.alerts, fragmentation);
  }

  void Sample() {
    clock_.Begin(Now());
    const bool push = otlp_ && otlp_->MetricsDue();
    const Snapshot snapshot =
        TakeSnapshot(push || WantsFreeBlocks() ? FreeBlocks::kMeasure : FreeBlocks::kSkip);
    clock_.Note(snapshot);
    recorder_.history().Record(snapshot, monitor_.TakeCrests(snapshot));
    if (clock_.resting()) recorder_.history().Flush();  // The next chance is seconds away.
    recorder_.FollowJobs();
    events_.Publish(snapshot);
    feeds_.Expire();
    alerts_.OnSample(snapshot);
    if (otlp_) otlp_->OnSample(snapshot, push);
  }

  DaemonConfig config_;
  std::vector<std::string> notices_, private_folders_;
  Nanos folders_searched_ = 0;
  uint64_t activity_ = 0;
  bool milestone_ = false;
  SampleClock clock_{config_.otlp.endpoint.url.empty() ? SampleClock::kLongestRest : config_.otlp.interval};
  EventLoop loop_;
  // Before the recorder: a daemon that is refused its sockets must leave the running one's history alone.
  SocketFile socket_;
  std::unique_ptr<SocketFile> legacy_socket_;
  Monitor monitor_;
  JobFinder jobs_{monitor_};
  AllocationFeeds feeds_{jobs_, private_folders_};
  JobLog job_log_;
  EventStream events_;
  FailureCounts failures_;
  Alerts alerts_;
  std::optional<OtlpExporter> otlp_;
  Recorder recorder_;
  Router router_;
  HttpServer http_;
  std::optional<LegacyListener> legacy_;
  Repeater ticker_{loop_, [this] { return Tick(); }};
};

}  // namespace

void RunDaemon(DaemonConfig config) {
  Settle(config);
  StartLogging(config.verbose);
  RaiseDescriptorLimit();
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes should stop the history, as a full disk does.
  Daemon(std::move(config)).Run();
}

}  // namespace ttmem
