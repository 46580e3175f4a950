#include "views/top/list.h"

#include <algorithm>
#include <cstring>

namespace ttmem::top {
namespace {

bool Matches(const Row& row, const std::string& filter) {
  const auto has = [&](const std::string& text) {
    return strcasestr(text.c_str(), filter.c_str()) != nullptr;
  };
  return has(row.keywords) ||
         std::any_of(row.cells.begin(), row.cells.end(), [&](const Cell& cell) { return has(cell.text); });
}

size_t ColumnIndex(const List& list, const std::string& title) {
  const auto found = std::find_if(list.columns.begin(), list.columns.end(),
                                  [&](const Column& column) { return column.title == title; });
  return found - list.columns.begin();
}

// The widths of the columns that fit, each of which follows a space.
std::vector<int> Widths(const List& list, int room) {
  std::vector<int> widths;
  int stretching = 0;
  for (const Column& column : list.columns) {
    if (column.width >= room) break;
    room -= column.width + 1;
    widths.push_back(column.width);
    stretching += column.layout == Column::kStretch;
  }
  for (size_t i = 0; i < widths.size(); ++i) {
    if (list.columns[i].layout == Column::kStretch) widths[i] += room / stretching;
  }
  return widths;
}

// The heading of column `sorted` is marked with `sign`. Row `cursor` is highlighted.
Lines Draw(const List& list, Size size, int first, int cursor, size_t sorted, const char* sign) {
  const int pane_width = size.width / list.panes, pane_rows = std::max(size.height - 1, 0);
  const std::vector<int> widths = Widths(list, pane_width - 1);
  Line heading;
  for (size_t i = 0; i < widths.size(); ++i) {
    const Column& column = list.columns[i];
    heading.push_back({" "});
    const std::string title = column.title + (i == sorted ? sign : "");
    Append(heading,
           Fit({Text(title, Colour::kCyan, Weight::kBold)}, widths[i], column.layout == Column::kRight));
  }
  if (list.rows.empty()) return {heading, {Dim(" " + list.if_empty)}};

  const int count = std::min(static_cast<int>(list.rows.size()) - first, pane_rows * list.panes);
  const int per_pane = (count + list.panes - 1) / list.panes;
  std::vector<Lines> panes(list.panes, Lines{heading});
  for (int shown = 0; shown < count; ++shown) {
    const bool selected = first + shown == cursor;
    Line& line = panes[shown / per_pane].emplace_back();
    for (size_t i = 0; i < widths.size(); ++i) {
      const Cell& cell = list.rows[first + shown].cells[i];
      line.push_back({selected && i == 0 ? ">" : " "});
      const size_t begin = line.size() - (i == 0 ? 0 : 1);
      Append(line, cell.bar ? Bar(*cell.bar, widths[i], cell.colour)
                            : Fit({Text(cell.text, cell.colour)}, widths[i],
                                  list.columns[i].layout == Column::kRight));
      if (!selected || cell.bar) continue;
      for (size_t span = begin; span < line.size(); ++span) line[span].weight = Weight::kReverse;
    }
  }
  return Beside(panes, pane_width);
}

}  // namespace

void ListState::Arrange(List& list) {
  std::vector<Row>& rows = list.rows;
  if (!filter.empty() && !rows.empty()) {
    std::erase_if(rows, [&](const Row& row) { return !Matches(row, filter); });
    list.if_empty = "Nothing matches the filter; Esc clears it.";
  }
  if (const size_t column = ColumnIndex(list, sort_column_); column < list.columns.size()) {
    std::stable_sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) {
      const Cell &x = a.cells[column], &y = b.cells[column];
      return x.value || y.value ? x.value > y.value : x.text < y.text;
    });
  }
  if (reversed_) std::reverse(rows.begin(), rows.end());
  const auto found =
      std::find_if(rows.begin(), rows.end(), [&](const Row& row) { return row.key == selected_; });
  if (found != rows.end()) cursor_ = found - rows.begin();
  Move(list, 0);
}

void ListState::Move(const List& list, int rows) {
  cursor_ = std::clamp(cursor_ + rows, 0, std::max(static_cast<int>(list.rows.size()) - 1, 0));
  selected_ = list.rows.empty() ? "" : list.rows[cursor_].key;
}

void ListState::SortByNext(const List& list) {
  const size_t current = ColumnIndex(list, sort_column_);
  const size_t next = current < list.columns.size() ? current + 1 : 0;
  sort_column_ = next < list.columns.size() ? list.columns[next].title : "";
  reversed_ = false;
}

Lines ListState::Render(const List& list, Size size) {
  const int room = std::max(size.height - 1, 1) * list.panes;
  first_shown_ = std::min(first_shown_, static_cast<int>(list.rows.size()) - room);
  first_shown_ = std::clamp(first_shown_, std::max(cursor_ - room + 1, 0), cursor_);
  return Draw(list, size, first_shown_, cursor_, ColumnIndex(list, sort_column_), reversed_ ? "^" : "*");
}

Lines RenderList(const List& list, Size size) { return Draw(list, size, 0, -1, list.columns.size(), ""); }

}  // namespace ttmem::top
