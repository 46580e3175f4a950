// The processes that report over the legacy socket. It does no I/O but logging: the listener feeds it.
#pragma once

#include <list>

#include "sources/legacy/account.h"
#include "sources/source.h"

namespace ttmem::legacy {

constexpr size_t kMaxRecords = 4'000'000;  // Of all clients.

struct Counters {
  uint64_t frames = 0;
  uint64_t unknown_frees = 0;
  uint64_t dropped_reports = 0;  // Invalid, over a limit, or of a process that has died.
  uint64_t malformed_streams = 0;
  uint64_t truncated_frames = 0;
  uint64_t refused_connections = 0;
  uint64_t slow_readers = 0;
  uint64_t cached_replies = 0;
};

struct Client {
  Identity identity;
  bool lossy = false;  // It began before we listened, and replays nothing; or a report of its was dropped.
  Account account;
};

class LegacySource : public Source {
 public:
  using Handle = std::list<Client>::iterator;

  Handle Join(Identity identity, bool lossy);
  // Releases all that the client held.
  void Leave(Handle client);
  // If the request is for a dump, logs the live buffers or kernels of all clients and returns true.
  bool Dump(const Request& request);
  // Takes any request but a query or a dump.
  void Apply(Client& client, const Request& request);

  Counters& counters() { return counters_; }
  // Logs at most one line in 10 s, however many anomalies there are.
  void LogAnomaly(std::optional<int32_t> pid, std::string_view what, const Request* request = nullptr);

  void Observe(Observation& seen) override;

 private:
  std::list<Client> clients_;
  size_t record_count_ = 0;
  Counters counters_;
  Nanos next_anomaly_log_ = 0, next_dump_ = 0, next_kernel_dump_ = 0;
  uint64_t unlogged_anomalies_ = 0;
};

}  // namespace ttmem::legacy
