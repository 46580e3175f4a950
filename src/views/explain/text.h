// The explaining commands' text. It is safe for a terminal, and is empty or ends in a newline.
#pragma once

#include "analysis/buffers.h"
#include "analysis/diff.h"
#include "analysis/failures.h"
#include "analysis/groups.h"
#include "analysis/leaks.h"
#include "analysis/traces.h"
#include "views/explain/options.h"

namespace ttmem {

inline constexpr const char* kGarbageText =
    "Only Python's collector of cycles freed them, so something refers to itself: break that cycle, "
    "deallocate them, or call gc.collect().";

// These give single lines that are not yet Printable().
// "model.py:88 in prefill", or "(unknown)".
std::string SiteName(const Site& site, const Grouping& grouping = {});
std::string FrameName(const Frame& frame);
// The text of its line, or why that is not shown.
std::string_view SourceText(const Frame& frame);
// The verdict in words: "DRAM has too little free memory".
std::string Headline(const Explanation& e);
std::string AdviceText(const Explanation& e, const Advice& advice, const Grouping& grouping = {});
// What to do about the program cache's buffers in this kind of memory.
std::string CacheCures(Kind kind);
std::string Headline(const FoldedHazard& hazard);
std::string AdviceText(const FoldedHazard& hazard);
// What is missing from a run's figures: its losses and notices.
std::vector<std::string> Caveats(const Run& run);

// Those that the options ask for, oldest first.
std::vector<Explanation> ShownFailures(const Run& run, const ExplainOptions& options);

// The few lines that end `ttmem run`.
std::string SummaryText(const Run& run, const ExplainOptions& options = {});
std::string ReportText(const Run& run, const ExplainOptions& options = {});
// Each of these three is empty if the run has none.
std::string FailuresText(const Run& run, const ExplainOptions& options = {});
std::string HazardsText(const Run& run, const ExplainOptions& options = {});
std::string WhyText(const Run& run, const ExplainOptions& options = {});  // Both.
std::string TracesTable(const Job& job, std::span<const Trace* const> traces, const ExplainOptions& options,
                        int indent);
// Empty if it has no trace.
std::string TracesText(const Job& job, const ExplainOptions& options = {});
// The sizes of the regions. Empty if the run neither had nor needed one.
std::string SettingsText(const Run& run, const ExplainOptions& options = {});
std::string VerdictsText(const Verdicts& verdicts, const ExplainOptions& options = {});
std::string MarginVerdictText(const MarginResult& result, const ExplainOptions& options = {});
std::string LeastMarginText(const LeastMargin& least, const ExplainOptions& options = {});
std::string OpsText(std::span<const OpRow> rows, const ExplainOptions& options = {});
// `moment` is that of its least margin, or empty.
std::string OpText(const OpRow& row, const Moment& moment, const ExplainOptions& options = {});
std::string GroupsText(const Groups& groups, std::string_view key, const ExplainOptions& options = {});
std::string LeaksText(const LeakSearch& search, const ExplainOptions& options = {});
std::string BuffersText(const BufferSelection& selection, bool grouped, const ExplainOptions& options = {});
std::string MapText(const Moment& moment, std::optional<Kind> kind = std::nullopt,
                    const ExplainOptions& options = {});
std::string DiffText(const std::vector<PeakChange>& changes, const ExplainOptions& options = {});
std::string AllowanceText(const std::vector<PeakChange>& changes, const Allowance& allowance,
                          std::string_view as_given);
// To follow any of the above but the summary and the report, which include it.
// A sentence for each side of a diff that had failures or hazards, or ended badly.
std::vector<std::string> Mishaps(const Run& before, const Run& after);
std::string CaveatsText(const Run& run);

}  // namespace ttmem
