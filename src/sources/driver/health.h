// Decides how far a chip's readings can be believed, whoever read them.
#pragma once

#include "model/telemetry.h"

namespace ttmem {

class TelemetryHealth {
 public:
  // `interval` is the time between readings.
  explicit TelemetryHealth(Nanos interval) : interval_(interval) {}
  void set_interval(Nanos interval) { interval_ = interval; }

  // Takes a raw reading. Impossible values are dropped, and make the chip suspect.
  void Add(Telemetry reading, Nanos time);
  // The chip answered with all-ones words, or not at all.
  void AddSilence() { silent_ = true; }

  bool responding() const { return !silent_ && !frozen_; }
  // The last good values, with their age and state.
  Telemetry At(Nanos now) const;

 private:
  struct Reading {
    Telemetry values;
    Nanos time = 0;
  };

  Nanos interval_;
  Reading last_;
  std::optional<Reading> last_sound_;  // With no impossible value.
  Nanos heartbeat_time_ = 0;
  bool silent_ = false, frozen_ = false;
};

}  // namespace ttmem
