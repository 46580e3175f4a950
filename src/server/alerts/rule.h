// One [[alert]] of the configuration, and when it fires. docs/alerts.md describes them.
#pragma once

#include "model/memory.h"
#include "server/push/destination.h"

namespace ttmem {

enum class Condition : uint8_t {
  kUsage,
  kFragmentation,
  kForecast,
  kFailure,
  kLeak,
  kTemperature,
  kOffline,
  kHazard,
  kMargin
};
constexpr std::array<std::string_view, 9> kConditionNames = {
    "usage", "fragmentation", "forecast", "failure", "leak", "temperature", "offline", "hazard", "margin"};
inline std::string_view Name(Condition condition) { return kConditionNames[static_cast<size_t>(condition)]; }

// It is about something that happens, not about a reading that lasts.
inline bool IsIncident(Condition condition) {
  return condition == Condition::kFailure || condition == Condition::kHazard;
}

// It is low values that are bad.
inline bool FiresBelow(Condition condition) {
  return condition == Condition::kForecast || condition == Condition::kMargin;
}

struct AlertRule {
  std::string name;
  Condition condition = Condition::kUsage;
  std::optional<Kind> kind;  // All, if there is none.
  // It fires once a value has been beyond `threshold` for `hold`, and resolves once it has been back within
  // `clear` for as long. Beyond is above, unless FiresBelow().
  double threshold = 0, clear = 0;
  Nanos hold = 0;

  std::vector<std::string> command;
  PushTarget webhook;
  Nanos timeout = 30 * kSecond;
};

// The state of one rule for one subject, such as the DRAM of a chip.
class Trigger {
 public:
  // Returns whether firing() has changed. An unknown value changes nothing, but begins the hold anew.
  bool Update(const AlertRule& rule, std::optional<double> value, Nanos now);
  bool firing() const { return firing_; }

 private:
  bool firing_ = false;
  std::optional<Nanos> contrary_since_;
};

}  // namespace ttmem
