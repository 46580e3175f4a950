// How the ranks of a job that spans hosts compare. Each text is empty unless the run has at least two.
#pragma once

#include "model/run.h"
#include "views/explain/options.h"
#include "views/json_writer.h"

namespace ttmem {

// The fullest rank and the first to fail, as lines that are not yet Printable().
std::vector<std::string> RankFindings(const Run& run, const Grouping& grouping = {});

// Each rank's peaks, the findings, and the sites at which ranks differ.
std::string RanksText(const Run& run, const ExplainOptions& options = {});
std::string FindingsText(const Run& run, const ExplainOptions& options = {});
// Empty too if no rank had a failure.
std::string FirstToFailText(const Run& run, const ExplainOptions& options = {});
// The peaks of each rank that both runs have.
std::string RankChangesText(const Run& before, const Run& after, const ExplainOptions& options = {});

// Writes the member `key`, which is null if the run has no ranks.
void WriteRanks(JsonWriter& out, const char* key, const Run& run, const ExplainOptions& options,
                size_t rows = kAllRows);

}  // namespace ttmem
