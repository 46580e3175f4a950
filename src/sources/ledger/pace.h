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

  // `growth` is the share of a ring that has filled since the last call. A `thrifty` reader, which runs all
  // day and passes no events on, keeps the narrowest margin.
  Nanos Next(Nanos now, double growth, bool thrifty) {
    const auto elapsed = static_cast<double>(now - std::exchange(last_poll_, now));
    if (growth > 0) last_growth_ = now;
    Nanos longest = cautious_ ? kCautious : kUsual;
    if (thrifty) longest = now - last_growth_ < kAsleepAfter ? kThrifty : kAsleep;
    const double doubled = 2.0 * static_cast<double>(interval_);
    const double aimed = growth > 0 ? std::min(elapsed * kAimedFill / growth, doubled) : doubled;
    return interval_ = std::clamp(static_cast<Nanos>(aimed), kMillisecond, longest);
  }

 private:
  // The ring lasts 180 ms at 600,000 events a second, which a real job reaches only by doing nothing else.
  static constexpr Nanos kCautious = 50 * kMillisecond, kUsual = 100 * kMillisecond;
  static constexpr Nanos kThrifty = 150 * kMillisecond;
  // Once every job has long been still, it need only outlast 270,000 a second: several times a model's rate.
  static constexpr Nanos kAsleep = 400 * kMillisecond, kAsleepAfter = 10 * kSecond;

  bool cautious_;
  Nanos last_poll_ = 0, last_growth_ = 0, interval_ = kCautious;
};

}  // namespace ttmem
