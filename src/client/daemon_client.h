// How commands ask the daemon: one blocking HTTP request at a time, over its Unix socket or on TCP.
#pragma once

#include "client/endpoint.h"
#include "model/job.h"
#include "model/snapshot.h"

namespace ttmem {

// Where a daemon may listen, in the order that clients try: $TTMEM_SOCKET alone if it is set, and otherwise
// the user's own socket and then the system's.
std::vector<std::string> DaemonSocketPaths();

// The daemon that --host named. While it is set, it is the only source: nothing may fall back on this host.
std::optional<Endpoint>& RemoteDaemon();

// Every call throws an Error that has the daemon's own message, or says that it did not answer in time.
class DaemonClient {
 public:
  // None if no daemon answers. If a socket is there all the same, `why_not` is given the cause.
  // A remote daemon is not probed: the first call says what is wrong with it.
  static std::optional<DaemonClient> Connect(std::string* why_not = nullptr);
  // Needs a RemoteDaemon().
  static DaemonClient Remote() { return DaemonClient(""); }

  Snapshot ReadSnapshot() const;
  // These find a job that is running, has ended, or is only in the history.
  Job ReadJob(const std::string& pid_or_id) const;
  Job ReadLatestJob(bool with_failure) const;  // Of the caller's own.
  // The body of the answer to a GET. The path must be percent-encoded.
  std::string Get(const std::string& path) const;

  const std::string& socket_path() const { return socket_path_; }

 private:
  explicit DaemonClient(std::string socket_path) : socket_path_(std::move(socket_path)) {}

  std::string socket_path_;  // Empty for a remote daemon.
};

}  // namespace ttmem
