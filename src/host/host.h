// A machine's chips and jobs, whether this process reads them itself or asks a daemon.
#pragma once

#include <functional>
#include <memory>

#include "client/endpoint.h"
#include "host/viewer.h"
#include "model/past.h"
#include "store/history.h"

namespace ttmem {

// The slow part of an answer. Any thread may call it, once; it throws a Refusal or another Error.
template <typename T>
using Later = std::function<T()>;

struct JobQuery {
  // The first three give one job. "Latest" is among the viewer's own.
  enum class Which : uint8_t { kNamed, kLatest, kLatestFailed, kRunning, kRecentlyFailed };
  Which which = Which::kNamed;
  std::string name;  // A pid or a job's id.
};

struct EventQuery {
  // With a pid or a job's id, that job from as far back as its ledger goes, and to its end. Otherwise what is
  // new from now on, in every job that the viewer may see.
  std::string job;
  std::optional<Kind> kind;
  std::vector<std::string> skip_frames;
  bool json = false;
};

class EventFeed {
 public:
  struct Page {
    std::vector<std::string> lines;  // As `ttmem events` prints them, without their ends.
    bool more = false, ended = false;
  };

  virtual ~EventFeed() = default;
  // A reader that comes too late gets a gap, and what is live.
  virtual Page Next() = 0;
  // Blocks until it is time to ask again.
  virtual void Rest() const = 0;
};

// Used by one thread. A daemon that is asked goes by who really asks, not by the viewer that is passed.
class Host {
 public:
  virtual ~Host() = default;

  // Reads new events between snapshots. Call it again within the time that it returns.
  virtual Nanos Poll() { return kSecond; }
  virtual Snapshot TakeSnapshot(const Viewer& viewer) = 0;
  // Running, ended, or only in the history.
  virtual Later<std::vector<Job>> FindJobs(const Viewer& viewer, const JobQuery& query) = 0;
  virtual Later<Past> ReadHistory(const Viewer& viewer, const HistoryQuery& query) = 0;
  virtual Later<std::unique_ptr<EventFeed>> FollowEvents(const Viewer& viewer, const EventQuery& query) = 0;

  // Empty for this machine.
  virtual std::string other_name() const { return ""; }

  // For a command: at once, and as its user.
  Snapshot TakeSnapshot() { return TakeSnapshot(Viewer::ThisUser()); }
  Job FindJob(const JobQuery& query) { return std::move(FindJobs(Viewer::ThisUser(), query)().at(0)); }
};

struct HostOptions {
  bool watches = false;       // Snapshots will be taken again and again, so jobs are followed in between.
  Nanos interval = kSecond;   // How often.
  bool remote_chips = false;  // Ask UMD for their telemetry, which opens their gateways.
  std::string umd_python;     // The Python that has tt-umd. Empty for $TTMEM_UMD_PYTHON, or python3.
};

// The machine of `other`, and never this one. Without it, this one: through its daemon while one answers,
// and alone while none does. Nothing is read before the first question.
std::unique_ptr<Host> OpenHost(const HostOptions& options = {}, const std::optional<Endpoint>& other = {});

}  // namespace ttmem
