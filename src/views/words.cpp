#include "views/words.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace ttmem {

std::string OrUnknown(const std::string& text) { return text.empty() ? "N/A" : text; }

std::string Quantity(std::optional<double> value, std::string_view unit, int digits) {
  return value ? fmt::format("{:.{}f}{}", *value, digits, unit) : "N/A";
}

std::string StateName(JobState state) {
  if (state == JobState::kRunning) return "running";
  return state == JobState::kKilled ? "killed" : "exited";
}

std::string BoardName(const Chip& chip) {
  return OrUnknown(chip.board) + (chip.mock ? " (" + Unreal(chip) + ')' : "");
}

std::string NumberRanges(std::vector<int32_t> numbers) {
  std::sort(numbers.begin(), numbers.end());
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && int64_t{numbers[last + 1]} - numbers[last] <= 1) ++last;
    ranges.push_back(std::to_string(numbers[first]));
    if (numbers[last] > numbers[first]) ranges.back() += '-' + std::to_string(numbers[last]);
  }
  return Join(ranges, ",");
}

std::string PidText(const Identity& identity) { return identity.pid ? std::to_string(*identity.pid) : "N/A"; }

std::string CommandWithoutFolder(const std::string& command) {
  return command.substr(command.rfind('/', command.find(' ')) + 1);
}

}  // namespace ttmem
