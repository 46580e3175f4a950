// Serves the legacy allocation socket on the daemon's event loop. docs/legacy.md describes the protocol.
#pragma once

#include <functional>
#include <memory>

#include "base/fd.h"
#include "monitor/monitor.h"

namespace boost::asio {
class io_context;
}

namespace ttmem {

constexpr const char* kDefaultLegacySocket = "/tmp/tt_allocation_server.sock";

class LegacyListener {
 public:
  // `socket` is bound and listening. Adds its clients and counters to `monitor` as a source, and answers
  // queries from its snapshots. The loop and the monitor must outlive the listener.
  LegacyListener(boost::asio::io_context& loop, Fd socket, Monitor& monitor);
  ~LegacyListener();

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

}  // namespace ttmem
