// What the daemon logs about legacy clients. Anyone can send frames, so all of it is bounded in length and in
// rate, unless the log is verbose.
#pragma once

#include "sources/legacy/legacy_source.h"

namespace ttmem {

class LegacyLog {
 public:
  // At the debug level, and as an anomaly if it was not applied.
  void Report(const legacy::Client& client, const legacy::Request& report, legacy::Outcome outcome);
  // At most one line in 10 s, however many there are.
  void Anomaly(std::optional<int32_t> pid, std::string_view cause, const legacy::Request* report = nullptr);
  // Lists the live buffers or kernels of all clients, whichever the request asks for.
  void Dump(const legacy::Request& request, const legacy::LegacySource& source);

 private:
  Nanos next_anomaly_ = 0, next_buffer_dump_ = 0, next_kernel_dump_ = 0;
  uint64_t unlogged_anomalies_ = 0;
};

}  // namespace ttmem
