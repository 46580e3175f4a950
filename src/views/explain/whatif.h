// The text and the JSON of `ttmem advise` and `ttmem fit`, with the rules of text.h and json.h.
#pragma once

#include "analysis/whatif/savings.h"
#include "analysis/whatif/trials.h"
#include "views/explain/json.h"
#include "views/explain/text.h"

namespace ttmem {

// "k_cache" for `self.k_cache = ...`; empty if the line assigns to no plain name.
std::string AssignedName(const Frame& frame);

std::string SavingText(const Saving& saving,
                       const Grouping& grouping = {});  // One line, not yet Printable().
std::string SavingsText(const Savings& savings, const ExplainOptions& options = {});
// For a summary. Empty unless a piece is worth a twentieth of its peak.
std::string BestSavingText(const Run& run, const ExplainOptions& options = {});
JsonObject SavingsJson(const Savings& savings, const ExplainOptions& options = {});

// All that `ttmem fit` has found out about one board.
struct BoardFit {
  // The trial that stands for it: the largest that fitted, or else the first. Null if none has ended.
  const Trial* shown() const;
  const Trial* failed() const;  // The lowest that did not fit, if any.
  std::optional<bool> fits() const;
  std::optional<int64_t> largest() const;  // None unless the search has ended.

  std::string board;
  const VariedRange* range = nullptr;
  std::vector<Trial> trials;
  Search search{1};
  int runs = 0;
  std::string problem;  // Why there is no answer, in one line.
};

// "needs 18.8 GiB of DRAM, 6.85 GiB over", for a line of progress.
std::string BriefFitText(const Trial& trial);
std::string FitText(const BoardFit& board, const ExplainOptions& options = {});
JsonObject FitJson(std::span<const BoardFit> boards, const std::string& log,
                   const ExplainOptions& options = {});

}  // namespace ttmem
