// Writes JSON straight to text, for the one answer that is large and asked for often. Building a tree and
// dumping it takes several times as long.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ttmem {

class JsonWriter {
 public:
  // Each call writes one value: a member, if it follows Key().
  JsonWriter& Key(std::string_view name);
  template <std::invocable Members>
  void Object(Members members) {
    Enclose('{', members, '}');
  }
  template <typename Range, typename Write>
  void Array(const Range& range, Write write) {
    Enclose(
        '[',
        [&] {
          for (const auto& element : range) write(element);
        },
        ']');
  }

  void Null() { Plain("null"); }
  void Value(std::string_view text);  // Bytes that are not UTF-8 become U+FFFD.
  void Value(double number);
  template <std::integral T>
  void Value(T number) {
    if constexpr (std::same_as<T, bool>) {
      Plain(number ? "true" : "false");
    } else {
      Integer(std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{number});
    }
  }
  template <typename T>
  void Value(const std::optional<T>& value) {
    value ? Value(*value) : Null();
  }
  void TextOrNull(std::string_view text) { text.empty() ? Null() : Value(text); }

  std::string Take() { return std::move(text_); }

 private:
  template <typename Inside>
  void Enclose(char open, Inside inside, char close) {
    Plain({&open, 1});
    follows_value_ = false;
    inside();
    text_ += close;
    follows_value_ = true;
  }
  void Plain(std::string_view text);
  void Integer(int64_t number);
  void Integer(uint64_t number);

  std::string text_;
  bool follows_value_ = false;
};

}  // namespace ttmem
