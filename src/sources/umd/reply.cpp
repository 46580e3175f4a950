#include "sources/umd/reply.h"

#include "base/numbers.h"
#include "base/text.h"

namespace ttmem {
namespace {

RemoteFailure::Cause ParseCause(std::string_view word) {
  using Cause = RemoteFailure::Cause;
  if (word == "missing") return Cause::kNoUmd;
  if (word == "busy") return Cause::kEthBusy;
  return word == "offline" ? Cause::kOffline : Cause::kOther;
}

}  // namespace

std::variant<std::monostate, RemoteReading, RemoteFailure> ParseReply(std::string_view line) {
  const auto words = Split(line, ' ');
  if (words.size() > 2 && words[0] == "failed") {
    return RemoteFailure{ParseCause(words[1]),
                         std::string(line.substr(words[0].size() + words[1].size() + 2))};
  }
  if (words.size() != 9 || words[0] != "reading") return {};
  const auto time = ParseNumber<Nanos>(words[1]);
  if (!time || *time < 0) return {};
  return RemoteReading{*time,
                       {.temperature_celsius = ParseNumber<double>(words[2]),
                        .power_watts = ParseNumber<double>(words[3]),
                        .voltage_volts = ParseNumber<double>(words[4]),
                        .current_amperes = ParseNumber<double>(words[5]),
                        .aiclk_mhz = ParseNumber<uint32_t>(words[6]),
                        .heartbeat = ParseNumber<uint32_t>(words[7]),
                        .firmware = std::string(words[8])}};
}

}  // namespace ttmem
