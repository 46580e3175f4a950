// The host as it is now: through the daemon while one answers, and alone while none does.
// With a RemoteDaemon(), it is that daemon's host, and never this one.
#pragma once

#include <memory>

#include "model/job.h"
#include "model/snapshot.h"

namespace ttmem {

class Live {
 public:
  struct Options {
    bool once = false;         // A single snapshot will be taken.
    bool remote = false;       // Read remote chips' telemetry ourselves, which opens devices.
    Nanos interval = kSecond;  // How often snapshots will be taken.
  };

  explicit Live(Options options);
  ~Live();

  // Reads new events between snapshots. Call it again within the time that it returns.
  Nanos Poll();
  Snapshot TakeSnapshot();
  // Throws an Error if the job is unknown, or not ours to see.
  Job ReadJob(const std::string& job_id);
  bool through_daemon() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ttmem
