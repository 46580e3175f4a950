#include "analysis/whatif/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"

namespace ttmem {

VariedRange ParseVariedRange(std::string_view text) {
  constexpr int64_t kHighest = 1'000'000'000'000;
  const auto malformed = [&] {
    return UsageError(fmt::format(
        "'{}' is not a range; write it like CONTEXT=1024..131072:1024, with whole numbers", text));
  };
  const auto number = [&](size_t begin, size_t end) {
    const std::optional<int64_t> value = ParseNumber<int64_t>(Trim(text.substr(begin, end - begin)));
    if (!value || *value < 0 || *value > kHighest) throw malformed();
    return *value;
  };
  const size_t equals = text.find('='), dots = text.find("..", equals), colon = text.find(':', dots);
  const std::string name(Trim(text.substr(0, equals)));
  const auto is_of_a_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (dots == text.npos || name.empty() || !std::ranges::all_of(name, is_of_a_name)) throw malformed();
  const int64_t low = number(equals + 1, dots), high = number(dots + 2, colon);
  const int64_t step = colon != text.npos ? number(colon + 1, text.npos) : 1;
  if (low > high)
    throw UsageError(fmt::format("the range {}..{} is upside down; put its lowest value first", low, high));
  if (step == 0) throw UsageError("a range with a step of 0 is empty");
  return {name, low, step, (high - low) / step + 1};
}

Search::Search(int64_t count)
    : fails_(count),
      runs_left_(static_cast<int>(std::bit_width(static_cast<uint64_t>(count))) + kSpareRuns) {}

int64_t Search::Next(std::optional<int64_t> predicted) const {
  if (fits_ < 0) return 0;  // The quickest run shows whether the job works at all.
  const int64_t wanted = std::clamp(predicted.value_or((fits_ + fails_) / 2), fits_ + 1, fails_ - 1);
  const int64_t reach = int64_t{1} << (runs_left_ - 1);
  return std::clamp(wanted, std::min(fails_ - reach, fits_ + reach), fits_ + reach);
}

void Search::Note(int64_t index, bool fitted) {
  (fitted ? fits_ : fails_) = index;
  --runs_left_;
}

}  // namespace ttmem
