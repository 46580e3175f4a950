#pragma once

#include <map>

#include "analysis/holders.h"
#include "views/json_writer.h"

namespace ttmem {

// One object, with its texts cut to a length, that can stand inside a <script> element.
std::string PageObject(const std::function<void(JsonWriter&)>& members);

// The facts that a page's drawings name, numbered as they are asked for. Once they fill their room, all
// further ones are "other sites", so ask for the most important first.
class PageTables {
 public:
  PageTables(const Grouping& grouping, size_t room_bytes);

  size_t Of(const Facts& facts);
  const Grouping& grouping() const { return grouping_; }
  bool overflowed() const { return overflowed_; }
  void Write(JsonWriter& out) const;

 private:
  template <typename Key>
  struct Numbered {
    std::map<Key, size_t> numbers;
    std::vector<std::string> rows;
  };

  template <typename Key>
  size_t Number(Numbered<Key>& table, const Key& key, const std::function<void(JsonWriter&)>& write);
  size_t StackOf(const Site& site);
  size_t TextOf(const std::string& text);

  const Grouping& grouping_;
  const size_t room_bytes_;
  size_t bytes_ = 0;
  bool overflowed_ = false;
  Numbered<uint64_t> frames_, sites_;
  Numbered<std::pair<const void*, size_t>> stacks_;
  Numbered<std::string> texts_;
  Numbered<const Facts*> facts_;
};

}  // namespace ttmem
