// Names that differ only in their numbers, as those of a model's layers do.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace ttmem {

// "Llama/Layer[3]" is the texts "Llama/Layer[" and "]", with the number 3 between them.
struct NumberedName {
  explicit NumberedName(std::string_view name = "");
  // Needs the same texts.
  void Include(const NumberedName& other);
  std::string Text() const;  // "Llama/Layer[0-2,5]"

  std::vector<std::string_view> texts;
  std::vector<std::set<int32_t>> numbers;
};

}  // namespace ttmem
