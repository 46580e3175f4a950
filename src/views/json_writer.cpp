#include "views/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ttmem {

void JsonWriter::Plain(std::string_view text) {
  if (follows_value_) text_ += ',';
  text_ += text;
  follows_value_ = true;
}

JsonWriter& JsonWriter::Key(std::string_view name) {
  Value(name);
  text_ += ':';
  follows_value_ = false;
  return *this;
}

void JsonWriter::Value(std::string_view text) {
  const auto harmless = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::all_of(text.begin(), text.end(), harmless)) {
    return Plain(nlohmann::ordered_json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
  Plain("\"");
  text_.append(text) += '"';
}

void JsonWriter::Value(double number) { Plain(nlohmann::ordered_json(number).dump()); }
void JsonWriter::Integer(int64_t number) { Plain(fmt::format_int(number).c_str()); }
void JsonWriter::Integer(uint64_t number) { Plain(fmt::format_int(number).c_str()); }

}  // namespace ttmem
