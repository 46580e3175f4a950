#pragma once

#include <string>
#include <vector>

namespace ttmem {

// Columns of text for a terminal. Cells pass through Printable(), so they may hold a job's own text.
class Table {
 public:
  // A heading that begins with '>' makes its column right-aligned.
  explicit Table(std::vector<std::string> headings);
  void Add(std::vector<std::string> cells);
  bool empty() const { return rows_.size() == 1; }
  std::string Render(int indent = 0) const;

 private:
  std::vector<bool> right_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ttmem
