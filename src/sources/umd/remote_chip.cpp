#include "sources/umd/remote_chip.h"

#include "base/error.h"

namespace ttmem {
namespace {

using Cause = RemoteFailure::Cause;

// A busy link waits longest, since each attempt holds up the job's own remote I/O.
Nanos RetryDelay(Cause cause) {
  if (cause == Cause::kOffline) return 2 * kSecond;
  return (cause == Cause::kEthBusy ? 15 : 10) * kSecond;
}

}  // namespace

void RemoteChip::Start(Nanos now) {
  try {
    helper_.emplace(python_, gateway_, kInterval);
    deadline_ = now + kDiscoveryDeadline;
  } catch (const Error& error) {
    Fail({Cause::kNoUmd, error.what()}, now);
  }
}

void RemoteChip::Fail(RemoteFailure failure, Nanos now) {
  helper_.reset();
  deadline_ = now + RetryDelay(failure.cause);
  failure_ = std::move(failure);
}

void RemoteChip::Disconnect() { Fail({Cause::kOffline, "its gateway is not on the bus"}, Now()); }

void RemoteChip::Poll(Nanos now) {
  if (!helper_) {
    if (now >= deadline_) Start(now);
    return;
  }
  for (const std::string& line : helper_->ReadLines()) {
    auto reply = ParseReply(line);
    if (auto* failure = std::get_if<RemoteFailure>(&reply)) return Fail(std::move(*failure), now);
    if (auto* reading = std::get_if<RemoteReading>(&reply)) {
      health_.Add(std::move(reading->telemetry), std::min(reading->time, now));
      failure_.reset();
      has_read_ = true;
      deadline_ = now + kReadingDeadline;
    }
  }
  if (helper_->ended()) {
    Fail({Cause::kOther, "the helper ended without a reply"}, now);
  } else if (now >= deadline_) {
    Fail({Cause::kOther, "the helper did not answer in time, and was killed"}, now);
  }
}

Telemetry RemoteChip::At(Nanos now) const {
  Telemetry shown = health_.At(now);
  if (!failure_) return shown;
  if (failure_->cause == Cause::kEthBusy) {
    shown.state = TelemetryState::kEthBusy;
  } else if (failure_->cause == Cause::kOffline) {
    shown.state = TelemetryState::kOffline;
  } else if (shown.age_seconds) {
    shown.state = TelemetryState::kStale;
  }
  return shown;
}

}  // namespace ttmem
