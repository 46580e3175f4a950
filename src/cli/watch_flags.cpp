#include "cli/watch_flags.h"

#include "base/error.h"
#include "base/units.h"

namespace ttmem {

void WatchFlags::Declare(Flags& flags) {
  flags.Text("-r,--refresh", "MS", refresh_,
             "Milliseconds between refreshes, or a duration such as 5s (default 1000)");
  flags.Switch("--remote", remote_, "Read remote chips' telemetry through tt-umd, which opens the devices");
}

HostOptions WatchFlags::Read() const {
  constexpr Nanos kShortest = 10 * kMillisecond, kLongest = 86'400 * kSecond;
  const bool bare = !refresh_.empty() && refresh_.find_first_not_of("0123456789.") == std::string::npos;
  const Nanos interval = ParseDuration(bare ? refresh_ + "ms" : refresh_);
  if (interval < kShortest || interval > kLongest)
    throw UsageError("--refresh takes from 10 ms to a day, not '" + refresh_ + "'");
  return {.watches = true, .interval = interval, .remote_chips = remote_};
}

}  // namespace ttmem
