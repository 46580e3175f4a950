// A table that can be sorted, filtered and scrolled, with one row selected.
#pragma once

#include "views/top/line.h"

namespace ttmem::top {

struct Column {
  enum Layout : uint8_t { kLeft, kRight, kStretch };
  std::string title;
  int width = 0;  // Of one that stretches, its least.
  Layout layout = kLeft;
};

struct Cell {
  std::string text;
  std::optional<double> value;  // Sorts, largest first, in place of the text.
  std::optional<double> bar;    // A share, drawn in place of the text.
  Colour colour = Colour::kDefault;
};

struct Row {
  std::string key;  // Identifies it from one refresh to the next.
  std::vector<Cell> cells;
  std::string keywords;  // Found by the filter, besides the cells.
};

struct List {
  std::vector<Column> columns;  // The last ones are left out if there is no room.
  std::vector<Row> rows;
  std::string if_empty;
  int panes = 1;  // The rows flow down this many tables, side by side.
};

// What the user has done to a list. It outlasts the rows, which are made anew at each refresh.
class ListState {
 public:
  std::string filter;

  // Filters and sorts the rows, and finds the selected one among them. The rest work on the result.
  void Arrange(List& list);
  void Move(const List& list, int rows);
  // By the next column; after the last, in the rows' own order again.
  void SortByNext(const List& list);
  void Reverse() { reversed_ = !reversed_; }
  Lines Render(const List& list, Size size);

  const std::string& selected() const { return selected_; }  // Empty if there is no row.

 private:
  std::string sort_column_, selected_;
  bool reversed_ = false;
  int cursor_ = 0, first_shown_ = 0;
};

// Without a selection.
Lines RenderList(const List& list, Size size);

}  // namespace ttmem::top
