// The lines that helper.py writes.
#pragma once

#include <variant>

#include "model/telemetry.h"

namespace ttmem {

struct RemoteReading {
  Nanos time = 0;
  Telemetry telemetry;  // Not yet checked.
};

struct RemoteFailure {
  enum class Cause : uint8_t { kNoUmd, kEthBusy, kOffline, kOther };
  Cause cause = Cause::kOther;
  std::string message;
};

// monostate for any other line: a wrapper around Python may print some of its own.
std::variant<std::monostate, RemoteReading, RemoteFailure> ParseReply(std::string_view line);

}  // namespace ttmem
