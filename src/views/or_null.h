// In JSON, what is unknown is null. For .cpp files only: this includes all of nlohmann-json.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>

namespace ttmem {

template <typename T>
nlohmann::ordered_json OrNull(const std::optional<T>& value) {
  return value ? nlohmann::ordered_json(*value) : nlohmann::ordered_json();
}

inline nlohmann::ordered_json OrNull(std::string_view text) {
  return text.empty() ? nlohmann::ordered_json() : nlohmann::ordered_json(text);
}

}  // namespace ttmem
