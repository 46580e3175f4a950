#include "views/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ttmem {

constexpr size_t kPieceBytes = 64 << 10;

void Stream(const JsonObject& object, const Sink& sink, const JsonStyle& style) {
  JsonWriter out(style, sink);
  out.Value(object);
  sink(out.Take() + '\n');
}

std::string Dump(const JsonObject& object, int indent) {
  JsonWriter out({.indented_levels = indent < 0 ? 0 : SIZE_MAX});
  out.Value(object);
  return out.Take() + '\n';
}

void JsonWriter::Plain(std::string_view json) {
  if (sink_ && text_.size() >= kPieceBytes) {
    sink_(text_);
    text_.clear();
  }
  if (!follows_key_) {
    if (follows_value_) text_ += ',';
    if (indented()) text_.append(1, '\n').append(2 * depth_, ' ');
  }
  text_ += json;
  follows_value_ = true;
  follows_key_ = false;
}

void JsonWriter::Open(char bracket) {
  Plain({&bracket, 1});
  ++depth_;
  follows_value_ = false;
}

void JsonWriter::Close(char bracket) {
  if (follows_value_ && indented()) text_.append(1, '\n').append(2 * (depth_ - 1), ' ');
  text_ += bracket;
  --depth_;
  follows_value_ = true;
}

JsonWriter& JsonWriter::Key(std::string_view name) {
  Quote(name);
  text_ += indented() ? ": " : ":";
  follows_key_ = true;
  return *this;
}

void JsonWriter::Value(std::string_view text) {
  style_.clean != nullptr ? Quote(style_.clean(text)) : Quote(text);
}

void JsonWriter::Quote(std::string_view text) {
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
