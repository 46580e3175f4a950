#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ttmem {

// Safe for a terminal: control characters, direction marks and bytes that are not UTF-8 become \xNN.
std::string Printable(std::string_view text);
// In characters, of UTF-8 text.
size_t Width(std::string_view text);
// At most `width` characters, ending in "..." if it was cut.
std::string Shorten(std::string_view text, size_t width);
// One CSV field. Text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string CsvField(std::string_view text);

std::string_view Trim(std::string_view text);
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
// "1 buffer", "2 buffers".
std::string Counted(unsigned long long count, std::string_view noun);

// "0-3,6"
std::string NumberRanges(std::vector<int32_t> numbers);

}  // namespace ttmem
