#include "host/daemon_host.h"
#include "host/local_host.h"

namespace ttmem {
namespace {

// A daemon that watches another folder than ours takes our tracked jobs for untracked ones.
std::vector<Job> WithOwnLedger(std::vector<Job> jobs, const Viewer& viewer, const JobQuery& query) {
  if (jobs.size() != 1 || jobs[0].source == SourceType::kLedger || jobs[0].id == query.name) return jobs;
  try {
    std::vector<Job> tracked = LocalHost({}, nullptr, /*reads_allocators=*/false).FindJobs(viewer, query)();
    return tracked.at(0).state == JobState::kRunning ? std::move(tracked) : std::move(jobs);
  } catch (const Refusal&) {
    return jobs;
  }
}

// This machine: through its daemon while one answers, and alone while none does.
class NearestHost : public Host {
 public:
  explicit NearestHost(HostOptions options) : options_(std::move(options)) {}

  Nanos Poll() override { return alone_ ? alone_->Poll() : kSecond; }

  Snapshot TakeSnapshot(const Viewer& viewer) override {
    try {
      if (Host* const daemon = options_.remote_chips ? nullptr : Daemon()) {
        Snapshot snapshot = daemon->TakeSnapshot(viewer);
        alone_.reset();
        return snapshot;
      }
    } catch (const Error& error) {
      problem_ = error.what();
      daemon_.reset();
    }
    Snapshot snapshot = Alone().TakeSnapshot(viewer);
    AddProblem(snapshot.notices);
    return snapshot;
  }

  Later<std::vector<Job>> FindJobs(const Viewer& viewer, const JobQuery& query) override {
    Host* const daemon = Daemon();
    if (daemon == nullptr) return Alone().FindJobs(viewer, query);
    return [ask = daemon->FindJobs(viewer, query), viewer, query] {
      try {
        return WithOwnLedger(ask(), viewer, query);
      } catch (const Error& refusal) {
        try {  // It may watch another folder than ours.
          return LocalHost({}).FindJobs(viewer, query)();
        } catch (const Refusal&) {
          if (const auto* its_own = dynamic_cast<const Refusal*>(&refusal)) throw *its_own;
          throw Error(refusal.what());
        }
      }
    };
  }

  Later<Past> ReadHistory(const Viewer& viewer, const HistoryQuery& query) override {
    if (Host* const daemon = Daemon()) return daemon->ReadHistory(viewer, query);
    std::vector<std::string> notices;
    AddProblem(notices);
    return [read = Alone().ReadHistory(viewer, query), notices] {
      Past past = read();
      past.notices.insert(past.notices.end(), notices.begin(), notices.end());
      return past;
    };
  }

  // A daemon could only pass on, page by page, what is there to be read.
  Later<std::unique_ptr<EventFeed>> FollowEvents(const Viewer& viewer, const EventQuery& query) override {
    return Alone().FollowEvents(viewer, query);
  }

 private:
  Host* Daemon() {
    if (daemon_) return daemon_.get();
    problem_.clear();
    if (const std::optional<std::string> socket = FindDaemonSocket(problem_)) daemon_ = DaemonHost(*socket);
    return daemon_.get();
  }

  Host& Alone() { return alone_ ? *alone_ : alone_.emplace(options_); }

  void AddProblem(std::vector<std::string>& notices) const {
    if (!problem_.empty()) notices.push_back("working without the daemon: " + problem_);
  }

  const HostOptions options_;
  std::unique_ptr<Host> daemon_;
  std::optional<LocalHost> alone_;
  std::string problem_;
};

}  // namespace

std::unique_ptr<Host> OpenHost(const HostOptions& options, const std::optional<Endpoint>& other) {
  if (!other) return std::make_unique<NearestHost>(options);
  if (options.remote_chips)
    throw UsageError("--remote opens this host's devices; with --host, it is the daemon that needs it");
  return DaemonHost(*other);
}

}  // namespace ttmem
