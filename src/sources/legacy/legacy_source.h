// The processes that report over the legacy socket. It does no I/O: the listener feeds it.
#pragma once

#include <list>

#include "sources/legacy/account.h"
#include "sources/source.h"

namespace ttmem::legacy {

struct RecordLimits {
  size_t per_user = 2'000'000, in_all = 4'000'000;
};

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
  bool lossy =
      false;  // It may have begun before we listened, and replays nothing; or a report of its was dropped.
  Account account;
};

class LegacySource : public Source {
 public:
  using Handle = std::list<Client>::iterator;

  explicit LegacySource(RecordLimits limits = {}) : limits_(limits) {}

  Handle Join(Identity identity, bool lossy);
  // Releases all that the client held.
  void Leave(Handle client);
  Outcome Apply(Client& client, const Request& report);

  const std::list<Client>& clients() const { return clients_; }
  Counters& counters() { return counters_; }

  void Observe(Observation& seen) override;

 private:
  RecordLimits limits_;
  std::list<Client> clients_;
  size_t record_count_ = 0;
  std::map<std::optional<uint32_t>, size_t> records_by_uid_;
  Counters counters_;
};

}  // namespace ttmem::legacy
