#include "analysis/numbered.h"

#include "base/numbers.h"
#include "base/text.h"

namespace ttmem {

// Only a number that ends a part of a path counts, so "Conv2d" and "Conv3d" stay apart.
NumberedName::NumberedName(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  size_t text = 0;
  for (size_t at = name.find_first_of(kDigits); at != name.npos; at = name.find_first_of(kDigits, at)) {
    const size_t end = std::min(name.find_first_not_of(kDigits, at), name.size());
    const std::optional<int32_t> number = ParseNumber<int32_t>(name.substr(at, end - at));
    if (number && (end == name.size() || name[end] == ']' || name[end] == '/')) {
      texts.push_back(name.substr(text, at - text));
      numbers.push_back({*number});
      text = end;
    }
    at = end;
  }
  texts.push_back(name.substr(text));
}

void NumberedName::Include(const NumberedName& other) {
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i].insert(other.numbers[i].begin(), other.numbers[i].end());
}

std::string NumberedName::Text() const {
  std::string text;
  for (size_t i = 0; i < numbers.size(); ++i)
    text.append(texts[i]).append(NumberRanges({numbers[i].begin(), numbers[i].end()}));
  return text.append(texts.back());
}

}  // namespace ttmem
