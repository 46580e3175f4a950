#pragma once

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace ttmem {

// Chooses how soon to poll again, so that no ring laps its reader and a job at rest costs next to nothing.
class PollPace {
 public:
  static constexpr double kAimedFill = 0.1;  // Leaves room for a burst, and for our being late.

  // A `cautious` pace keeps a wider margin, for a reader that lives no longer than its job.
  explicit PollPace(bool cautious) : cautious_(cautious) {}

  // `growth` is the share of a ring that has filled since the last call.
  Nanos Next(Nanos now, double growth) {
    const auto elapsed = static_cast<double>(now - std::exchange(last_poll_, now));
    if (growth > 0) last_growth_ = now;
    const Nanos longest = cautious_ ? kCautious : now - last_growth_ < kSecond ? kMoving : kStill;
    const double doubled = 2.0 * static_cast<double>(interval_);
    const double aimed = growth > 0 ? std::min(elapsed * kAimedFill / growth, doubled) : doubled;
    return interval_ = std::clamp(static_cast<Nanos>(aimed), kMillisecond, longest);
  }

 private:
  // The ring lasts 180 ms at 600,000 events a second, which a real job reaches only by doing nothing else.
  static constexpr Nanos kCautious = 50 * kMillisecond, kMoving = 100 * kMillisecond,
                         kStill = 150 * kMillisecond;

  bool cautious_;
  Nanos last_poll_ = 0, last_growth_ = 0, interval_ = kCautious;
};

}  // namespace ttmem
