// Ops, and how close their programs came to the buffers in L1.
#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

std::string Figure(const Margin& margin) { return margin.known() ? MarginText(margin.bytes_per_core) : ""; }

// Of a long one, what tells it from its neighbours: the numbered parts, and the last.
std::string ShortModule(const std::string& module) {
  constexpr size_t kLongest = 48;
  if (module.size() <= kLongest) return module;
  std::vector<std::string> kept;
  const std::vector<std::string_view> parts = Split(module, '/');
  for (const std::string_view& part : parts) {
    if (part.ends_with(']') || &part == &parts.back()) {
      kept.emplace_back(part);
    } else if (kept.empty() || kept.back() != "...") {
      kept.emplace_back("...");
    }
  }
  return Join(kept, "/");
}

std::string Against(const Job& job, const Margin& margin, const ExplainOptions& options) {
  const std::string text = fmt::format("  Its program buffers take {} per core and end at {}{}. ",
                                       FormatBytes(margin.end - margin.base), Address(margin.end),
                                       margin.replayed ? ", in a replay" : "");
  const Buffer& buffer = margin.against;
  if (buffer.bytes_per_bank == 0) return text + "No L1 buffer was live.\n";
  SiteTable table({">ADDRESS", ">PER CORE", "?TENSOR"}, options);
  table.AddBuffer({Address(buffer.address), FormatBytes(buffer.bytes_per_bank), TensorText(job, buffer)},
                  job.SiteOf(buffer.facts));
  return text + "The lowest L1 buffer was:\n" + table.Render(4);
}

std::string CoreText(const Job& job, const Margin& margin, std::span<const Buffer> buffers,
                     const ExplainOptions& options) {
  const std::vector<Holder> holders = GroupBySite(job, buffers, options.grouping);
  const Range range = AddressRange(job.pools[margin.pool]);
  const Bytes ceiling = margin.end + margin.bytes_per_core;
  const Picture picture{.job = job,
                        .range = {std::min(range.begin, margin.base), range.end},
                        .buffers = buffers,
                        .holders = holders,
                        .programs = {margin.base, margin.end},
                        .marked = {std::min(margin.end, ceiling), std::max(margin.end, ceiling)},
                        .mark = margin.bytes_per_core < 0 ? "the overlap" : "the margin"};
  return "\n  A core's L1 at that launch:\n" + PictureText(picture, options, 4) +
         HoldersText(holders, options, 4, true);
}

}  // namespace

std::string OpsText(std::span<const OpRow> all, const ExplainOptions& options) {
  const std::span<const OpRow> shown = all.first(std::min(all.size(), options.rows));
  const bool modules = std::ranges::any_of(shown, [](const OpRow& row) { return !row.module.empty(); });
  const bool several = std::ranges::any_of(all, [&](const OpRow& row) { return row.job != all.front().job; });
  std::vector<std::string> headings{">#",      ">MARGIN",   "OP",        ">LAUNCHES",   ">PROGRAM",
                                    "?>CORES", "?>L1 TEMP", "?>L1 LIVE", "?>DRAM TEMP", "?>DRAM LIVE"};
  if (several) headings.emplace_back("?>PID");
  if (modules) headings.emplace_back("~MODULE");
  SiteTable table(std::move(headings), options);
  for (const OpRow& row : shown) {
    const Op& op = row.op;
    std::vector<std::string> cells{
        std::to_string(&row - shown.data() + 1), Figure(op.least),
        OrUnknown(ShortOp(*row.facts().op)),     std::to_string(op.launches),
        FormatBytes(op.program_bytes_per_core),  op.cores != 0 ? std::to_string(op.cores) : "",
        FormatBytes(op.temporary_l1_bytes),      FormatBytes(op.l1_bytes),
        FormatBytes(op.temporary_dram_bytes),    FormatBytes(op.dram_bytes)};
    if (several) cells.push_back(PidText(row.job->identity));
    if (modules) cells.push_back(ShortModule(row.module));
    table.Add(std::move(cells), &row.facts().site);
  }
  return table.Render(0) +
         (shown.size() < all.size() ? fmt::format("and {}\n", Counted(all.size() - shown.size(), "more row"))
                                    : "") +
         "\nMARGIN and PROGRAM are per core, the rest per chip.\n";
}

std::string OpText(const OpRow& row, const Moment& moment, const ExplainOptions& options) {
  const Job& job = *row.job;
  const Margin& margin = row.op.least;
  const Facts& facts = job.facts[margin.known() ? margin.facts : row.op.facts];
  std::string text =
      fmt::format("{}: {} on {}", Printable(OrUnknown(*facts.op)), Counted(row.op.launches, "launch"),
                  ChipsName(job, job.programs[row.op.extent].chips));
  if (row.op.cores != 0) text += ", on " + Counted(row.op.cores, "core") + " of each";
  text += '\n' + PlaceText(facts, "", options);
  if (!margin.known()) return text + "  It has no program buffers, and so no margin.\n";
  text += fmt::format("\n  Its least margin was {} per core, after {}.\n", Figure(margin),
                      FormatDuration(margin.time - job.started)) +
          Against(job, margin, options);
  if (moment.empty()) {
    const std::span lowest(&margin.against, margin.against.bytes_per_bank != 0 ? 1 : 0);
    return text + CoreText(job, margin, lowest, options) +
           "  Only the lowest buffer is known. 'ttmem run -o FILE' records them all.\n";
  }
  std::string dram;
  for (const PoolState& state : moment) {
    if (state.id == margin.pool) text += CoreText(job, margin, state.buffers, options);
    if (state.pool().kind == Kind::kDram && !state.buffers.empty())
      dram =
          "\n  Live in DRAM:\n" + HoldersText(GroupBySite(job, state.buffers, options.grouping), options, 4);
  }
  return text + dram;
}

std::string LeastMarginText(const LeastMargin& least, const ExplainOptions& options) {
  if (least.margin == nullptr) return "";
  const Margin& margin = *least.margin;
  const Facts& facts = least.job->facts[margin.facts];
  return fmt::format("The least L1 margin{} was {} per core ({} bytes; {}, after {}):\n",
                     least.exact ? "" : " that was seen", Figure(margin), margin.bytes_per_core,
                     ProcessName(*least.job), FormatDuration(margin.time - least.job->started)) +
         PlaceText(facts, *facts.op, options) + Against(*least.job, margin, options);
}

std::string MarginVerdictText(const MarginResult& result, const ExplainOptions& options) {
  const std::string limit = FormatBytes(result.limit_bytes);
  if (result.under())
    return fmt::format("Under the L1 margin of {}. ", limit) + LeastMarginText(result.least, options);
  if (!result.within())
    return "The L1 margin could not be checked: launches or L1 buffers may have been missed.\n";
  if (result.least.margin == nullptr) return "Within the L1 margin: no launch had program buffers.\n";
  return fmt::format("Within the L1 margin: the least was {} per core, and the limit is {}.\n",
                     Figure(*result.least.margin), limit);
}

}  // namespace ttmem
