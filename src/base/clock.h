#pragma once

#include <cstdint>
#include <ctime>

namespace ttmem {

// A duration, or a moment on CLOCK_MONOTONIC. Moments on the wall clock have "unix" in their names.
using Nanos = int64_t;

constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;

inline Nanos ReadClock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecond + now.tv_nsec;
}

inline Nanos Now() { return ReadClock(CLOCK_MONOTONIC); }
inline Nanos UnixNow() { return ReadClock(CLOCK_REALTIME); }
// Whether work that was last done this long ago is due. A caller that comes once an interval is as often a
// little early as late, and must not be left to wait for a second one.
constexpr bool IsDue(Nanos elapsed, Nanos interval) { return elapsed >= interval - interval / 10; }
constexpr double Seconds(Nanos duration) { return static_cast<double>(duration) / kSecond; }

}  // namespace ttmem
