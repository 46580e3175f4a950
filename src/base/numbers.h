#pragma once

#include <charconv>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace ttmem {

// None unless all of `text` is one number that fits the type. An integer may be given a `base`.
template <typename T>
std::optional<T> ParseNumber(std::string_view text, std::same_as<int> auto... base) {
  T value{};
  const char* first = std::to_address(text.begin());
  const auto [end, error] = std::from_chars(first, first + text.size(), value, base...);
  if (error != std::errc() || end != first + text.size()) return std::nullopt;
  return value;
}

// To a multiple of `step`, unless that is 0.
constexpr uint64_t RoundUp(uint64_t number, uint64_t step) {
  return step == 0 ? number : (number + step - 1) / step * step;
}

}  // namespace ttmem
