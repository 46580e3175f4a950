#include "views/table.h"

#include <algorithm>
#include <cstddef>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kGap = 2;
constexpr size_t kNarrowestCut = 20;

}  // namespace

Table::Table(std::vector<std::string> headings) {
  for (std::string& heading : headings) {
    const std::string marks = heading.substr(0, heading.find_first_not_of(">~?"));
    const auto marked = [&](char mark) { return marks.find(mark) != std::string::npos; };
    columns_.push_back(
        {.index = columns_.size(), .right = marked('>'), .elastic = marked('~'), .optional = marked('?')});
    heading.erase(0, marks.size());
  }
  Add(std::move(headings));
}

void Table::Add(std::vector<std::string> cells) {
  cells.resize(columns_.size());
  for (Column& column : columns_) {
    std::string& cell = cells[column.index];
    cell = Printable(cell);
    column.width = std::max(column.width, Width(cell));
  }
  rows_.push_back(std::move(cells));
}

std::vector<Table::Column> Table::ColumnsWithin(size_t width) const {
  const auto narrowest = [](const Column& column) {
    return column.elastic ? std::min(column.width, kNarrowestCut) : column.width;
  };
  const size_t room = width + kGap;  // The last column needs no gap.
  size_t needed = 0;
  for (const Column& column : columns_) needed += narrowest(column) + kGap;

  std::vector<Column> columns = columns_;
  for (size_t i = columns.size(); i-- > 0 && needed > room;) {
    if (!columns[i].optional) continue;
    needed -= narrowest(columns[i]) + kGap;
    columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(i));
  }
  size_t spare = room - std::min(room, needed);
  for (Column& column : columns) {
    const size_t more = std::min(spare, column.width - narrowest(column));
    column.width = narrowest(column) + more;
    spare -= more;
  }
  return columns;
}

std::string Table::Render(int indent, size_t width) const {
  const std::vector<Column> columns =
      width == 0 ? columns_ : ColumnsWithin(width - std::min<size_t>(width, indent));
  std::string text;
  for (const auto& row : rows_) {
    std::string line(indent, ' ');
    for (const Column& column : columns) {
      const std::string cell = Shorten(row[column.index], column.width);
      const std::string padding(column.width - Width(cell), ' ');
      line.append(column.right ? padding + cell : cell + padding).append(kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace ttmem
