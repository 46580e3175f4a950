// The explaining commands' text. It is safe for a terminal, and is empty or ends in a newline.
#pragma once

#include "analysis/buffers.h"
#include "analysis/leaks.h"
#include "analysis/peaks.h"
#include "views/explain/options.h"

namespace ttmem {

// "model.py:88 in prefill", or "(unknown)". Not yet made Printable().
std::string SiteName(const Site& site, const Grouping& grouping = {});

// The few lines that end `ttmem run`.
std::string SummaryText(const Run& run, const ExplainOptions& options = {});
std::string ReportText(const Run& run, const ExplainOptions& options = {});
// Empty if the run has no failure.
std::string WhyText(const Run& run, const ExplainOptions& options = {});
std::string BudgetsText(const std::vector<BudgetResult>& results, const ExplainOptions& options = {});
std::string LeaksText(const std::vector<Leak>& leaks, const ExplainOptions& options = {});
std::string BuffersText(const BufferSelection& selection, bool grouped, const ExplainOptions& options = {});
std::string MapText(const Run& run, std::optional<Kind> kind = std::nullopt,
                    const ExplainOptions& options = {});

}  // namespace ttmem
