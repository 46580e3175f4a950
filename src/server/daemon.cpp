#include "server/daemon.h"

#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "host/local_host.h"
#include "server/alerts/alerts.h"
#include "server/legacy/listener.h"
#include "server/log.h"
#include "server/push/otlp_exporter.h"
#include "server/recording/job_log.h"
#include "server/recording/sample_clock.h"
#include "server/routes/allocation_feeds.h"
#include "server/routes/api.h"
#include "server/routes/dashboard.h"
#include "server/routes/event_stream.h"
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

// The local host, with what only a daemon knows.
class DaemonsHost : public LocalHost {
 public:
  using LocalHost::LocalHost;

  std::function<void(Snapshot&)> add_own_figures;
  std::function<void()> update_history;

  Snapshot Sample(bool free_blocks) override {
    Snapshot snapshot = LocalHost::Sample(free_blocks);
    add_own_figures(snapshot);
    return snapshot;
  }
  Later<Past> ReadHistory(const Viewer& viewer, const HistoryQuery& query) override {
    update_history();
    return LocalHost::ReadHistory(viewer, query);
  }
};

class Daemon {
 public:
  explicit Daemon(DaemonConfig config)
      : config_(std::move(config)),
        socket_(config_.socket, config_.socket_group),
        legacy_socket_(OpenLegacySocket(config_, notices_)),
        host_({.watches = true, .remote_chips = config_.remote_telemetry, .umd_python = config_.umd_python},
              &loop_.worker(), config_.read_allocators),
        router_(loop_, config_.access, static_cast<double>(config_.queries_per_second)),
        alerts_(config_.alerts, monitor_, loop_),
        recorder_(monitor_, loop_, {.max_bytes = config_.history_max_bytes}, config_.keep_ended_ledgers),
        http_(loop_, [this](const Request& request) { return router_.Handle(request); }, config_.limits) {
    host_.add_own_figures = [this](Snapshot& snapshot) { AddOwnFigures(snapshot); };
    host_.update_history = [this] { recorder_.Flush(); };
    if (config_.verbose) monitor_.ledgers().on_events = LogEvents;
    recorder_.Add(job_log_);
    recorder_.Add(events_);
    recorder_.Add(alerts_);
    if (!config_.otlp.endpoint.url.empty()) recorder_.Add(otlp_.emplace(config_.otlp));
    AddHostRoutes(router_, host_);
    AddDashboardRoutes(router_, host_);
    Listen();
  }
  ~Daemon() { loop_.worker().Drain(); }  // Its tasks use the members.

  void Run() {
    Sample();  // What happened before the start is met before any client is heard.
    if (const int hint = monitor_.ledgers().fd(); hint >= 0)
      loop_.WhenReadable(hint, [this] { ticker_.RunNow(); });  // Or the unread hint would wake us again.
    monitor_.ledgers().on_news = [this] {                      // A query polls too.
      news_ = true;
      ticker_.RunSoon();
    };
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
    loop_.Finish();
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
    const Nanos next_poll = Now() + monitor_.Poll();
    if (std::exchange(news_, false)) recorder_.FollowJobs();
    const uint64_t activity = monitor_.ledgers().activity();
    if (std::exchange(activity_, activity) != activity || events_.watched()) clock_.NoteActivity(Now());
    return std::min(next_poll, clock_.due()) - Now();
  }

  void AddOwnFigures(Snapshot& snapshot) const {
    recorder_.Report(snapshot);
    snapshot.notices.insert(snapshot.notices.end(), notices_.begin(), notices_.end());
    for (const auto& [counter, count] : http_.counters()) snapshot.counters[counter] += count;
    for (const auto& [counter, count] : router_.counters()) snapshot.counters[counter] += count;
    alerts_.Report(snapshot.counters);
    if (otlp_) otlp_->Report(snapshot.counters);
  }

  bool WantsFreeBlocks() const {
    return events_.watched() ||
           std::ranges::count(config_.alerts, Condition::kFragmentation, &AlertRule::condition) > 0;
  }

  void Sample() {
    clock_.Begin(Now());
    const bool push = otlp_ && otlp_->MetricsDue();
    const Snapshot snapshot = host_.Sample(push || WantsFreeBlocks());
    clock_.Note(snapshot);
    recorder_.FollowJobs();
    recorder_.Record(snapshot, /*flush=*/clock_.resting());  // At rest, the next chance is seconds away.
    events_.Publish(snapshot);
    feeds_.Expire();
    alerts_.OnSample(snapshot);
    if (otlp_) otlp_->OnSample(snapshot, push);
  }

  DaemonConfig config_;
  std::vector<std::string> notices_;
  uint64_t activity_ = 0;
  bool news_ = false;
  SampleClock clock_{config_.otlp.endpoint.url.empty() ? SampleClock::kLongestRest : config_.otlp.interval};
  EventLoop loop_;
  // Before the recorder: a daemon that is refused its sockets must leave the running one's history alone.
  SocketFile socket_;
  std::unique_ptr<SocketFile> legacy_socket_;
  DaemonsHost host_;
  Monitor& monitor_ = host_.monitor();
  Router router_;
  AllocationFeeds feeds_{router_, host_, loop_.worker()};
  JobLog job_log_;
  EventStream events_{router_, host_, loop_};
  Alerts alerts_;
  std::optional<OtlpExporter> otlp_;
  Recorder recorder_;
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
