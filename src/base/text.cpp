#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace ttmem {
namespace {

bool Continues(char c) { return (c & 0xC0) == 0x80; }

// The length of the character that `text` begins with, or 0 if it is malformed or would steer a terminal.
size_t PrintableLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = 2 + (lead >= 0xE0) + (lead >= 0xF0);
  if (text.size() < length) return 0;
  char32_t code = lead & (0x7F >> length);
  for (size_t i = 1; i < length; ++i) {
    if (!Continues(text[i])) return 0;
    code = code << 6 | (text[i] & 0x3F);
  }
  constexpr char32_t kLowest[] = {0, 0, 0xA0, 0x800, 0x10000};
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  const bool steers = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < kLowest[length] || code > 0x10FFFF || surrogate || steers ? 0 : length;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string safe;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    safe += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

size_t Width(std::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), Continues);
}

std::string Shorten(std::string_view text, size_t width) {
  if (Width(text) <= width) return std::string(text);
  const size_t dots = std::min<size_t>(width, 3);
  size_t end = 0;
  for (size_t kept = 0; kept < width - dots; ++kept) {
    do ++end;
    while (Continues(text[end]));
  }
  return std::string(text.substr(0, end)).append(dots, '.');
}

std::string CsvField(std::string_view text) {
  std::string field = Printable(text);
  if (Trim(field).find_first_of("=+-@") == 0) field.insert(0, "'");
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::string Join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string Counted(unsigned long long count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  return fmt::format("{} {}{}", count, noun, noun.ends_with('s') || noun.ends_with("ch") ? "es" : "s");
}

std::string NumberRanges(std::vector<int32_t> numbers) {
  std::sort(numbers.begin(), numbers.end());
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && int64_t{numbers[last + 1]} - numbers[last] <= 1) ++last;
    ranges.push_back(std::to_string(numbers[first]));
    if (numbers[last] > numbers[first]) ranges.back() += '-' + std::to_string(numbers[last]);
  }
  return Join(ranges, ",");
}

}  // namespace ttmem
