#include "analysis/ops.h"

#include <algorithm>

#include "analysis/buffers.h"
#include "analysis/numbered.h"

namespace ttmem {
namespace {

void Include(Op& sum, const Op& op) {
  sum.launches += op.launches;
  sum.replayed += op.replayed;
  if (op.program_bytes_per_core > sum.program_bytes_per_core) {
    sum.extent = op.extent;
    sum.cores = op.cores;
  }
  for (const auto figure : {&Op::program_bytes_per_core, &Op::dram_bytes, &Op::l1_bytes,
                            &Op::temporary_dram_bytes, &Op::temporary_l1_bytes})
    sum.*figure = std::max(sum.*figure, op.*figure);
  if (op.least.TighterThan(sum.least.known() ? &sum.least : nullptr)) sum.least = op.least;
}

std::vector<OpRow> FoldLayers(const std::vector<OpRow>& all, const Grouping& grouping) {
  SiteGroups sites(grouping);
  std::map<std::tuple<size_t, std::string_view, std::vector<std::string_view>, Bytes, int64_t>, size_t>
      places;
  std::vector<OpRow> rows;
  std::vector<NumberedName> modules;
  for (const OpRow& row : all) {
    NumberedName module(row.module);
    const auto [place, fresh] =
        places.try_emplace({sites.Of(row.facts().site), *row.facts().op, module.texts,
                            row.op.program_bytes_per_core, row.op.least.bytes_per_core},
                           rows.size());
    if (fresh) {
      rows.push_back(row);
      modules.push_back(std::move(module));
    } else {
      Include(rows[place->second].op, row.op);
      modules[place->second].Include(module);
    }
  }
  for (size_t i = 0; i < rows.size(); ++i) rows[i].module = modules[i].Text();
  return rows;
}

// The lowest comes first.
int64_t Rank(const Op& op, OpQuery::Order order) {
  using enum OpQuery::Order;
  const auto most = [](uint64_t figure) { return static_cast<int64_t>(0 - figure); };
  switch (order) {
    case kMargin:
      return op.least.known() ? op.least.bytes_per_core : INT64_MAX;
    case kLaunches:
      return most(op.launches);
    case kProgram:
      return most(op.program_bytes_per_core);
    case kTemporaries:
      return most(op.temporary_l1_bytes + op.temporary_dram_bytes);
    case kL1:
      return most(op.l1_bytes);
    case kDram:
      return most(op.dram_bytes);
    case kFirst:
      break;
  }
  return 0;
}

}  // namespace

std::vector<OpRow> RowsOf(const Job& job, const OpQuery& query, const Grouping& grouping) {
  const std::vector<bool> matching = MatchingFacts(job, query.match);
  SiteGroups sites(grouping);
  std::map<std::tuple<size_t, std::string_view, std::string_view, uint32_t>, size_t> places;
  std::vector<OpRow> rows;
  for (const Op& op : job.ops) {
    if (!matching[op.facts]) continue;
    const Facts& facts = job.facts[op.facts];
    const auto [place, fresh] = places.try_emplace(
        {sites.Of(facts.site), *facts.op, *facts.module, query.by_mesh ? job.programs[op.extent].group : 0},
        rows.size());
    if (fresh) {
      rows.push_back({&job, op, *facts.module});
    } else {
      Include(rows[place->second].op, op);
    }
  }
  return rows;
}

std::vector<OpRow> SelectOps(const Run& run, const OpQuery& query, const Grouping& grouping) {
  std::vector<OpRow> all;
  for (const Job& job : run.jobs) {
    std::vector<OpRow> rows = RowsOf(job, query, grouping);
    std::erase_if(rows,
                  [&](const OpRow& row) { return row.op.program_bytes_per_core < query.min_program_bytes; });
    std::ranges::copy(query.fold_layers ? FoldLayers(rows, grouping) : rows, std::back_inserter(all));
  }
  std::ranges::stable_sort(all, {}, [&](const OpRow& row) { return Rank(row.op, query.order); });
  return all;
}

bool KnowsLaunches(const Run& run) {
  return !run.jobs.empty() && std::ranges::all_of(run.jobs, &Job::knows_launches);
}

const Margin* LeastMarginOf(const Job& job) {
  const Margin* least = nullptr;
  for (const ProgramExtent& extent : job.programs) {
    if (extent.least.TighterThan(least)) least = &extent.least;
  }
  return least;
}

LeastMargin FindLeastMargin(const Run& run) {
  LeastMargin least{.exact = KnowsLaunches(run) && run.unseen.empty()};
  for (const Job& job : run.jobs) {
    const auto in_doubt = [](const Footprint& of_chip) {
      return of_chip.memory[Kind::kL1].quality != Quality::kExact;
    };
    if (job.attached || !job.knows_traces || job.quality != Quality::kExact ||
        std::ranges::any_of(job.footprints, in_doubt) || std::ranges::any_of(job.pools, &Pool::opaque))
      least.exact = false;
    if (const Margin* own = LeastMarginOf(job); own != nullptr && own->TighterThan(least.margin))
      least = {&job, own, least.exact};
  }
  return least;
}

}  // namespace ttmem
