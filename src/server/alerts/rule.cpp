#include "server/alerts/rule.h"

namespace ttmem {

bool Trigger::Update(const AlertRule& rule, std::optional<double> value, Nanos now) {
  const double limit = firing_ ? rule.clear : rule.threshold;
  const bool contrary = value && (FiresBelow(rule.condition) ? *value < limit : *value > limit) != firing_;
  if (!contrary) {
    contrary_since_.reset();
    return false;
  }
  if (!contrary_since_) contrary_since_ = now;
  if (now - *contrary_since_ < rule.hold) return false;
  contrary_since_.reset();
  firing_ = !firing_;
  return true;
}

}  // namespace ttmem
