// The explaining commands' JSON. docs/explaining.md describes each shape.
#pragma once

#include "analysis/buffers.h"
#include "analysis/diff.h"
#include "analysis/leaks.h"
#include "views/explain/options.h"
#include "views/status_json.h"

namespace ttmem {

// {"file", "line", "function", "source"} of the user's frame, each null if unknown; "scope" if it has one.
Json SiteJson(const Site& site, const ExplainOptions& options = {});
// [{"site", "count", "used_bytes"}]
Json HoldersJson(const std::vector<Holder>& holders, const ExplainOptions& options = {});
// A report's "budgets": its peaks, with "limit_bytes" and "over".
Json BudgetsJson(const std::vector<BudgetResult>& results, const ExplainOptions& options = {});

// Whole documents, each with its "schema".
Json ReportJson(const Run& run, const ExplainOptions& options = {});
Json FailuresJson(const Run& run, const ExplainOptions& options = {});
Json LeaksJson(const LeakSearch& search, const ExplainOptions& options = {});
// Lists the first `limit` buffers; its "sites" cover all.
Json BuffersJson(const BufferSelection& selection, const ExplainOptions& options = {},
                 size_t limit = kAllRows);
Json MapJson(const Run& run, std::optional<Kind> kind = std::nullopt, const ExplainOptions& options = {});
Json DiffJson(const std::vector<PeakChange>& changes, const ExplainOptions& options = {});

// The text of BuffersJson() in pieces, since a tree of a million buffers would take gigabytes.
void StreamBuffersJson(const BufferSelection& selection, const ExplainOptions& options, size_t limit,
                       const std::function<void(std::string_view)>& write);

}  // namespace ttmem
