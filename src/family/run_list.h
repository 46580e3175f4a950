// A ledger's run id is a list of words, one for each run that its process is part of: "+ID" if the process
// entered that run's roll, and "ID" if only TTMEM_RUN_ID names the run.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ttmem::family {

enum class Tie : uint8_t { kNone, kNamed, kEntered };

inline constexpr std::string_view kEnteredMark = "+";

inline void AddRun(std::string& list, std::string_view id, Tie tie) {
  list.append(list.empty() ? "" : " ").append(tie == Tie::kEntered ? kEnteredMark : "").append(id);
}

inline Tie TieTo(std::string_view id, std::string_view list) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    if (word == id) return Tie::kNamed;
    if (word.starts_with(kEnteredMark) && word.substr(kEnteredMark.size()) == id) return Tie::kEntered;
    list.remove_prefix(word.size() + (word.size() < list.size() ? 1 : 0));
  }
  return Tie::kNone;
}

}  // namespace ttmem::family
