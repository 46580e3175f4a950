#include "sources/driver/health.h"

namespace ttmem {
namespace {

constexpr uint32_t kAllOnes = UINT32_MAX;
constexpr Nanos kLateAfter = 3 * kSecond;
// Firmware beats about ten times a second, and leaves its last values in place when it hangs.
constexpr Nanos kFrozenAfter = 5 * kSecond;

// Returns how many values it dropped. The bounds are well outside what any board is built for.
int DropImpossible(Telemetry& reading) {
  int dropped = 0;
  const auto check = [&](auto& value, double lowest, double highest) {
    if (!value || (*value >= lowest && *value <= highest)) return;
    value.reset();
    ++dropped;
  };
  if (reading.fan_rpm == kAllOnes || reading.fan_rpm == 0u) reading.fan_rpm.reset();  // Both mean "no fan".
  check(reading.temperature_celsius, -40, 150);
  check(reading.temperature_limit_celsius, 0, 200);
  check(reading.power_watts, 0, 1500);
  check(reading.power_limit_watts, 0, 1500);
  check(reading.voltage_volts, 0, 2);
  check(reading.current_amperes, 0, 2000);
  check(reading.aiclk_mhz, 0, 5000);
  check(reading.axiclk_mhz, 0, 5000);
  check(reading.arcclk_mhz, 0, 5000);
  check(reading.fan_rpm, 0, 50'000);
  check(reading.heartbeat, 0, kAllOnes - 1);
  return dropped;
}

bool HasLiveValue(const Telemetry& reading) {
  return reading.temperature_celsius || reading.power_watts || reading.voltage_volts ||
         reading.current_amperes || reading.aiclk_mhz || reading.heartbeat;
}

}  // namespace

void TelemetryHealth::Add(Telemetry reading, Nanos time) {
  const bool suspect = DropImpossible(reading) > 0, live = HasLiveValue(reading);
  silent_ = !live && (suspect || HasLiveValue(last_.values));
  if (silent_) return;

  if (!reading.heartbeat || reading.heartbeat != last_.values.heartbeat) heartbeat_time_ = time;
  frozen_ = time - heartbeat_time_ > kFrozenAfter;
  reading.state = !live     ? TelemetryState::kUnavailable
                  : suspect ? TelemetryState::kSuspect
                            : TelemetryState::kOk;
  last_ = {std::move(reading), frozen_ ? heartbeat_time_ : time};
  if (live && !suspect) last_sound_ = last_;
}

Telemetry TelemetryHealth::At(Nanos now) const {
  // A chip that dies in the middle of a reading spoils part of it.
  auto [shown, time] = silent_ ? last_sound_.value_or(last_) : last_;
  if (!HasLiveValue(shown)) {
    if (silent_) shown.state = TelemetryState::kSuspect;
    return shown;
  }
  shown.age_seconds = Seconds(now - time);
  if (!responding() || now - time > interval_ + kLateAfter) shown.state = TelemetryState::kStale;
  return shown;
}

}  // namespace ttmem
