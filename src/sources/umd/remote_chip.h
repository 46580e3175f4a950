#pragma once

#include "sources/driver/health.h"
#include "sources/umd/helper_process.h"
#include "sources/umd/reply.h"

namespace ttmem {

// Keeps a helper running for one remote chip, and its last good values while there is none.
class RemoteChip {
 public:
  static constexpr Nanos kInterval = kSecond;
  // Both leave room for UMD's own Ethernet timeout of 5 s, which names the cause.
  static constexpr Nanos kDiscoveryDeadline = 30 * kSecond, kReadingDeadline = 10 * kSecond;

  RemoteChip(std::string python, Gateway gateway)
      : python_(std::move(python)), gateway_(std::move(gateway)) {}

  void Poll(Nanos now);
  // Lets go of the chip, as its gateway has left the bus.
  void Disconnect();

  bool answered() const { return has_read_ || failure_; }
  const std::optional<RemoteFailure>& failure() const { return failure_; }
  Telemetry At(Nanos now) const;

 private:
  void Start(Nanos now);
  void Fail(RemoteFailure failure, Nanos now);

  std::string python_;
  Gateway gateway_;
  std::optional<HelperProcess> helper_;
  Nanos deadline_ = 0;  // For the helper's next reply; with no helper, for the next start.
  TelemetryHealth health_{kInterval};
  std::optional<RemoteFailure> failure_;
  bool has_read_ = false;
};

}  // namespace ttmem
