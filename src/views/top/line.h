// What the screen is made of. Nothing here knows the terminal.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ttmem::top {

enum class Colour : uint8_t { kDefault, kRed, kGreen, kYellow, kBlue, kMagenta, kCyan };
enum class Weight : uint8_t { kNormal, kBold, kDim, kReverse };

struct Span {
  std::string text;  // UTF-8, and Printable().
  Colour colour = Colour::kDefault;
  Weight weight = Weight::kNormal;
};
using Line = std::vector<Span>;
using Lines = std::vector<Line>;

struct Size {
  int width = 0, height = 0;
};

// A span of any text, a job's included.
Span Text(std::string_view text, Colour colour = Colour::kDefault, Weight weight = Weight::kNormal);
inline Span Bold(std::string_view text) { return Text(text, Colour::kDefault, Weight::kBold); }
inline Span Dim(std::string_view text) { return Text(text, Colour::kDefault, Weight::kDim); }

void Append(Line& line, const Line& more);
void Append(Lines& lines, const Lines& more);
// Cut or padded to exactly `width` characters.
Line Fit(Line line, int width, bool to_right = false);
// Blocks of lines side by side, each `width` wide with its margin.
Lines Beside(const std::vector<Lines>& blocks, int width);
// Text of many lines, broken at spaces where one is wider than `width`.
Lines Wrap(std::string_view text, int width);

// `share` runs from 0 to 1. Anything above 0 is visible. With no colour, it reddens as it fills.
Line Bar(double share, int width, Colour colour);
// One column for each of the last values, from 0 to `top`. Unknown ones are blank.
Lines Chart(std::span<const std::optional<double>> values, double top, Size size, Colour colour);

// The stand-in for a character, where the terminal has only ASCII.
char AsciiFor(char32_t code);

}  // namespace ttmem::top
