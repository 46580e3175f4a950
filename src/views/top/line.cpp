#include "views/top/line.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace ttmem::top {

Span Text(std::string_view text, Colour colour, Weight weight) { return {Printable(text), colour, weight}; }

void Append(Line& line, const Line& more) { line.insert(line.end(), more.begin(), more.end()); }
void Append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

Line Fit(Line line, int width, bool to_right) {
  size_t room = std::max(width, 0);
  for (Span& span : line) {
    if (Width(span.text) > room) span.text = Shorten(span.text, room);
    room -= Width(span.text);
  }
  if (room == 0) return line;
  if (to_right || line.empty()) {
    line.insert(line.begin(), Span{std::string(room, ' ')});
  } else {
    line.back().text.append(room, ' ');  // In the same span, where characters of double width can use it.
  }
  return line;
}

Lines Beside(const std::vector<Lines>& blocks, int width) {
  size_t height = 0;
  for (const Lines& block : blocks) height = std::max(height, block.size());
  Lines lines(height);
  for (const Lines& block : blocks) {
    for (size_t row = 0; row < height; ++row) {
      Append(lines[row], Fit(row < block.size() ? block[row] : Line(), width - 1));
      lines[row].push_back({" "});
    }
  }
  return lines;
}

Lines Wrap(std::string_view text, int width) {
  const size_t room = std::max(width, 1);
  Lines lines;
  for (std::string_view rest : Split(text, '\n')) {
    while (Width(rest) > room) {
      const size_t space = rest.rfind(' ', room);
      if (space == std::string_view::npos || space == 0) break;
      lines.push_back({Text(rest.substr(0, space))});
      rest.remove_prefix(space + 1);
    }
    lines.push_back({Text(rest)});
  }
  return lines;
}

Line Bar(double share, int width, Colour colour) {
  width = std::max(width, 0);
  const int filled = static_cast<int>(std::ceil(std::clamp(share, 0.0, 1.0) * width));
  if (colour == Colour::kDefault)
    colour = share >= 0.9 ? Colour::kRed : share >= 0.7 ? Colour::kYellow : Colour::kGreen;
  Span used{"", colour};
  Span free = Dim("");
  for (int i = 0; i < filled; ++i) used.text += "■";
  for (int i = filled; i < width; ++i) free.text += "·";
  return {used, free};
}

Lines Chart(std::span<const std::optional<double>> values, double top, Size size, Colour colour) {
  constexpr const char* kEighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const size_t width = std::max(size.width - 1, 0);
  values = values.last(std::min(values.size(), width));
  Lines lines;
  for (int row = size.height - 1; row >= 0; --row) {
    std::string text(width - values.size(), ' ');
    for (const std::optional<double>& value : values) {
      const double eighths = value && top > 0 ? std::ceil(*value / top * size.height * 8) : 0;
      text += kEighths[static_cast<int>(std::clamp(eighths - row * 8, 0.0, 8.0))];
    }
    lines.push_back({Dim("│"), {text, colour}});
  }
  return lines;
}

char AsciiFor(char32_t code) {
  if (code < 0x80) return static_cast<char>(code);
  if (code >= U'▁' && code <= U'▃') return '_';
  if (code >= U'▄' && code <= U'▆') return '=';
  if (code == U'▇' || code == U'█' || code == U'■') return '#';
  if (code == U'·') return '.';
  if (code == U'│') return '|';
  return code == U'°' ? ' ' : '?';
}

}  // namespace ttmem::top
