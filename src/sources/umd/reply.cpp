#include "sources/umd/reply.h"

#include <charconv>

#include "base/text.h"

namespace ttmem {
namespace {

template <typename T>
std::optional<T> Number(std::string_view word) {
  T value{};
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc() && stop == word.data() + word.size() ? std::optional(value) : std::nullopt;
}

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
  const auto time = Number<Nanos>(words[1]);
  if (!time || *time < 0) return {};
  return RemoteReading{*time,
                       {.temperature_celsius = Number<double>(words[2]),
                        .power_watts = Number<double>(words[3]),
                        .voltage_volts = Number<double>(words[4]),
                        .current_amperes = Number<double>(words[5]),
                        .aiclk_mhz = Number<uint32_t>(words[6]),
                        .heartbeat = Number<uint32_t>(words[7]),
                        .firmware = std::string(words[8])}};
}

}  // namespace ttmem
