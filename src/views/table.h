#pragma once

#include <string>
#include <vector>

namespace ttmem {

// Columns of text for a terminal. Cells pass through Printable(), so they may hold a job's own text.
class Table {
 public:
  // A heading may begin with marks. '>' aligns its column to the right. Where the table is too wide, the
  // cells of a '~' column are cut, and if that is not enough, '?' columns are left out, from the right.
  explicit Table(std::vector<std::string> headings);
  void Add(std::vector<std::string> cells);
  bool empty() const { return rows_.size() == 1; }
  // `width` is the terminal's, or 0 for no limit.
  std::string Render(int indent = 0, size_t width = 0) const;

 private:
  struct Column {
    size_t index = 0, width = 0;
    bool right = false, elastic = false, optional = false;
  };

  std::vector<Column> ColumnsWithin(size_t width) const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ttmem
