// A run's launches by op, site and module, and the least L1 margin among them.
#pragma once

#include "analysis/holders.h"
#include "model/run.h"

namespace ttmem {

struct OpQuery {
  // The least margin, the earliest, or else the most first.
  enum class Order : uint8_t { kMargin, kFirst, kLaunches, kProgram, kTemporaries, kL1, kDram };
  Order order = Order::kMargin;
  std::string match;            // As for MatchingFacts().
  Bytes min_program_bytes = 0;  // Per core.
  // Makes one row of those whose modules differ only in their numbers, and whose programs and margins are
  // equal.
  bool fold_layers = false;
  bool by_mesh = false;  // Keeps the launches of different meshes apart.
};

struct OpRow {
  const Job* job = nullptr;
  Op op;  // The sum of the launches, and the extreme of each other figure.
  std::string module;

  const Facts& facts() const { return job->facts[op.facts]; }
};
// One for each site, op and module, in order of first launch.
std::vector<OpRow> RowsOf(const Job& job, const OpQuery& query, const Grouping& grouping);
std::vector<OpRow> SelectOps(const Run& run, const OpQuery& query = {}, const Grouping& grouping = {});

// False if a job's tracker could not see them.
bool KnowsLaunches(const Run& run);

struct LeastMargin {
  const Job* job = nullptr;
  const Margin* margin = nullptr;  // Null if no launch with program buffers was seen.
  bool exact = false;              // No launch or L1 buffer can have been missed.
};
LeastMargin FindLeastMargin(const Run& run);
const Margin* LeastMarginOf(const Job& job);

}  // namespace ttmem
