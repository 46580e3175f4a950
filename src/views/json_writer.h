// Writes JSON straight to text. A tree takes several times as long, and gigabytes for a million buffers.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ttmem {

class JsonWriter;

// Writes an object's members when it is asked to, so it must not outlive what it was made from.
struct JsonObject {
  std::function<void(JsonWriter&)> write;
};

struct JsonStyle {
  size_t indented_levels = SIZE_MAX;                 // What lies deeper stays on one line.
  std::string (*clean)(std::string_view) = nullptr;  // Every string passes through it.
};

// Takes output piece by piece, and may throw.
using Sink = std::function<void(std::string_view)>;

// Both end in a newline. An indent of -1 gives one line.
void Stream(const JsonObject& object, const Sink& sink, const JsonStyle& style = {});
std::string Dump(const JsonObject& object, int indent = 2);

class JsonWriter {
 public:
  // With a sink, Take() has only what the sink has not been given yet.
  explicit JsonWriter(JsonStyle style = {.indented_levels = 0}, Sink sink = nullptr)
      : style_(style), sink_(std::move(sink)) {}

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

  // An array of objects, each of whose members `write` writes.
  template <typename Range, typename Write>
  void Objects(const Range& range, Write write) {
    Array(range, [&](const auto& element) { Object([&] { write(element); }); });
  }
  template <typename Range>
  void Values(const Range& range) {
    Array(range, [&](const auto& element) { this->Value(element); });
  }
  void Row(const auto&... values) {
    Enclose('[', [&] { (this->Value(values), ...); }, ']');
  }
  void Value(const JsonObject& object) {
    Object([&] { object.write(*this); });
  }
  void Plain(std::string_view json);  // Text that is a JSON value already.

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
    Open(open);
    inside();
    Close(close);
  }
  void Open(char bracket);
  void Close(char bracket);
  bool indented() const { return depth_ > 0 && depth_ <= style_.indented_levels; }
  void Quote(std::string_view text);
  void Integer(int64_t number);
  void Integer(uint64_t number);

  JsonStyle style_;
  Sink sink_;
  std::string text_;
  size_t depth_ = 0;
  bool follows_value_ = false, follows_key_ = false;
};

}  // namespace ttmem
