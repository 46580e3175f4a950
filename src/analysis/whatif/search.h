// Finds the largest value of a range that fits, in few runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ttmem {

// "CONTEXT=1024..131072:1024". Its values are numbered from 0.
struct VariedRange {
  std::string name;
  int64_t low = 0, step = 1, count = 0;

  int64_t Value(int64_t index) const { return low + index * step; }
};
// Throws a UsageError.
VariedRange ParseVariedRange(std::string_view text);

// It follows predictions for as long as bisection could still finish within kSpareRuns of its own count.
class Search {
 public:
  static constexpr int kSpareRuns = 4;

  explicit Search(int64_t count);

  int64_t fits() const { return fits_; }    // The highest index that has; -1 if none.
  int64_t fails() const { return fails_; }  // The lowest that has not; the count if none.
  bool done() const { return fails_ == fits_ + 1; }

  // The index to try next. `predicted` is the highest that is expected to fit.
  int64_t Next(std::optional<int64_t> predicted) const;
  void Note(int64_t index, bool fitted);

 private:
  int64_t fits_ = -1, fails_;
  int runs_left_;
};

}  // namespace ttmem
