#include <fmt/core.h>

#include <numeric>

#include "analysis/failures.h"
#include "analysis/whatif/hindsight.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/ranks.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kMessageWidth = 600;

std::string Circumstances(const Explanation& e) {
  const Failure& failure = *e.failure;
  std::string text = "  " + (e.pool != nullptr ? PoolName(*e.job, *e.pool) : ProcessName(*e.job));
  text += ", " + FormatTime(e.job->Unix(failure.time));
  if (failure.count > 1)
    text += fmt::format("; {} times, until {}", failure.count, FormatTime(e.job->Unix(failure.last_time)));
  return text + (failure.survived ? "; the job survived it\n" : "\n");
}

std::string FailingLine(const Explanation& e, const ExplainOptions& options) {
  const Facts& facts = e.job->facts[e.failure->facts];
  const std::string text = PlaceText(facts, e.failure->op, options);
  return facts.tensor ? text + "  for " + Printable(TensorText(*facts.tensor, true)) + '\n' : text;
}

bool OfProgram(const Explanation& e) {
  return e.verdict == Verdict::kL1Clash || e.verdict == Verdict::kProgramTooLarge ||
         e.verdict == Verdict::kL1Refused;
}

uint32_t RefusedShards(const Explanation& e) {
  return ShardCores(e, e.job->facts[e.failure->facts].tensor.get());
}

std::string Figures(const Explanation& e) {
  const bool per_bank = !OfProgram(e) && e.verdict != Verdict::kTraceRegion;
  std::string unit = OfProgram(e)          ? "on each core"
                     : e.traces.size() > 1 ? fmt::format("for the {} live traces together", e.traces.size())
                                           : "for the trace";
  if (per_bank)
    unit = e.pool != nullptr && e.capacity != 0 ? "on each of " + Counted(e.pool->banks, "bank")
                                                : "on each bank";
  if (const std::optional<Bytes> whole = WholeRequest(e)) {
    const uint32_t cores = RefusedShards(e);
    if (cores != 0) unit = "on each of " + Counted(cores, "core");
    unit += fmt::format(", {} in all", FormatBytes(cores != 0 ? *e.requested * cores : *whole));
  }
  Table table({"", ">", ">", ""});
  const auto add = [&](const char* name, std::optional<Bytes> bytes, const std::string& note = "") {
    if (bytes) table.Add({name, FormatBytes(bytes), fmt::format("{} bytes", *bytes), note});
  };
  add("needs", e.requested, unit);
  if (e.verdict == Verdict::kL1Clash) {
    if (e.requested > e.short_by && e.short_by)
      add("room", *e.requested - *e.short_by, "below the lowest L1 buffer");
  } else if (e.verdict == Verdict::kL1Refused) {
    if (e.failure->room_bytes != 0) add("room", e.failure->room_bytes, "as the op counts it");
    add("capacity", e.capacity);
    add("free", e.free);
  } else {
    add("capacity", e.capacity);
  }
  if (per_bank) {
    add("free", e.free);
    add("largest block", e.largest_free);
  }
  add("short by", e.short_by);
  std::string text = table.empty() ? "" : table.Render(2);  // Its empty headings make a blank line.
  if ((e.verdict == Verdict::kOther || e.verdict == Verdict::kL1Refused) && !e.failure->message.empty()) {
    text += "  The runtime said: " + Shorten(Printable(Trim(e.failure->message)), kMessageWidth) + '\n';
  }
  if (!e.failure->buffers_complete)
    text += "  Not all live buffers could be recorded, so holders and blockers are missing.\n";
  return text;
}

std::string Holders(const Explanation& e, const ExplainOptions& options) {
  if (!e.traces.empty()) return "\n  Traces at that moment:\n" + TracesTable(*e.job, e.traces, options, 4);
  if (e.holders.empty()) return "";
  std::string text =
      "\n  Held at that moment, on each chip:\n" + HoldersText(e.holders, options, 4, e.pool != nullptr);
  if (e.pool == nullptr) return text;
  const Picture picture{.job = *e.job,
                        .range = PoolRange(e),
                        .buffers = e.failure->buffers,
                        .holders = e.holders,
                        .marked = e.wanted.value_or(Range{}),
                        .mark = OfProgram(e) ? "the program's buffers" : "where the request would fit"};
  return text + '\n' + PictureText(picture, options, 4);
}

std::string BufferTable(const Explanation& e, std::span<const Buffer> buffers,
                        const ExplainOptions& options) {
  if (buffers.size() > options.rows)
    return HoldersText(GroupBySite(*e.job, buffers, options.grouping), options, 4);
  SiteTable table({">ADDRESS", ">PER BANK", ">AGE", "?TENSOR"}, options);
  for (const Buffer& buffer : buffers) {
    table.AddBuffer({Address(buffer.address), FormatBytes(buffer.bytes_per_bank),
                     FormatDuration(std::max<Nanos>(0, LatestTime(*e.failure) - buffer.time)),
                     TensorText(*e.job, buffer) + (IsInput(e, buffer) ? " (input)" : "")},
                    e.job->SiteOf(buffer.facts));
  }
  return table.Render(4);
}

std::string Blockers(const Explanation& e, const ExplainOptions& options) {
  std::string text;
  if (!e.own.empty())
    text += "\n  The call's own inputs and temporaries, which it cannot do without:\n" +
            BufferTable(e, e.own, options);
  if (e.op_needs_too_much) {
    text +=
        "\n  The op itself needs too much: freeing the job's other tensors would not help. Give it smaller "
        "inputs\n  or another configuration";
    text += e.failure->kind == Kind::kL1 && e.verdict != Verdict::kProgramTooLarge && !e.own.empty()
                ? ", or keep its inputs and outputs in DRAM.\n"
                : ".\n";
  }
  if (e.blockers.empty()) return text;
  const bool one = e.blockers.size() == 1;
  text += fmt::format("\n  Blockers: freeing {}{}{} {}.\n",
                      one ? "this buffer" : fmt::format("these {} buffers", e.blockers.size()),
                      e.blockers_make_way ? " before the call's own were made" : "",
                      e.failure->kind != Kind::kL1 ? ""
                      : one                        ? ", or keeping it in DRAM,"
                                                   : ", or keeping them in DRAM,",
                      e.blockers_checked == false
                          ? "clears the way, but in a replay the call's own buffers then move into it"
                          : "makes it fit");
  return text + BufferTable(e, e.blockers, options);
}

bool FitCanRunPast(const Explanation& e) {
  const FailureCause cause = e.failure->cause;
  return e.pool != nullptr && !e.pool->overfull && e.failure->kind != Kind::kL1 &&
         (cause == FailureCause::kOutOfMemory || cause == FailureCause::kTraceRegion);
}

std::string FitHint(const Run& run, const Explanation& e) {
  std::vector<uint32_t> all_chips(e.job->chips.size());
  std::iota(all_chips.begin(), all_chips.end(), 0);
  const std::string board = BoardOf(*e.job, all_chips);
  return fmt::format(
      "That is only the first request that did not fit. To see what the whole job needs:\n  ttmem fit --mock "
      "{} -- {}\n",
      board.empty() ? "BOARD"
                    : Printable(board.substr(0, board.starts_with("galaxy") ? board.npos : board.rfind('x'))),
      Printable(run.command.empty() ? "COMMAND" : run.command));
}

}  // namespace

std::string Headline(const Explanation& e) {
  const std::string_view kind = Title(e.failure->kind);
  switch (e.verdict) {
    case Verdict::kTooLarge:
      if (e.capacity == 0) return fmt::format("the device was opened with no {}", kind);
      if (RefusedShards(e) != 0) return fmt::format("a shard is larger than a core's {}", kind);
      return fmt::format("the request is larger than all of {}", kind);
    case Verdict::kFull:
      return fmt::format("{} has too little free memory", kind);
    case Verdict::kFragmented:
      return fmt::format("{} has enough free memory, but not in one piece", kind);
    case Verdict::kL1Clash:
      return "a program's buffers run into a live L1 buffer";
    case Verdict::kProgramTooLarge:
      return e.failure->cause == FailureCause::kKernelConfig
                 ? "a program's kernels and arguments are larger than the kernel config buffer"
                 : "a program's buffers are larger than L1";
    case Verdict::kTraceRegion:
      return e.traces.size() > 1 ? "the live traces together are larger than the trace region"
                                 : "the trace is larger than the trace region";
    case Verdict::kTraceOverlap:
      return "the trace would be stored in DRAM that its own replays write to";
    case Verdict::kL1Refused:
      return "the op found too little free L1 for its buffers";
    case Verdict::kOther:
      break;
  }
  return "the runtime refused a request";
}

std::vector<Explanation> ShownFailures(const Run& run, const ExplainOptions& options) {
  std::vector<Explanation> all = ExplainFailures(run, options.grouping);
  const auto earlier = [](auto& a, auto& b) { return LatestTime(*a.failure) < LatestTime(*b.failure); };
  if (options.latest_failure_only && !all.empty())
    all = {*std::max_element(all.rbegin(), all.rend(), earlier)};
  ReplayFailures(run, all);
  return all;
}

std::string FailuresText(const Run& run, const ExplainOptions& options) {
  const std::vector<Explanation> all = ShownFailures(run, options);
  const size_t first = all.size() - std::min(all.size(), options.rows);
  std::vector<std::string> parts;
  uint64_t dropped = 0;
  for (const Job& job : run.jobs) dropped += job.losses.dropped_failures;
  if (dropped > 0)
    parts.push_back(fmt::format("Not kept, for want of room: {}.\n", Counted(dropped, "failure")));
  if (first > 0)
    parts.push_back(
        fmt::format("Not shown: {}; see 'ttmem why --all'.\n", Counted(first, "earlier failure")));
  for (size_t i = first; i < all.size(); ++i) {
    const Explanation& e = all[i];
    const std::string number = all.size() > 1 ? fmt::format(" {} of {}", i + 1, all.size()) : "";
    std::string text = fmt::format("Failure{} ({}): {}\n", number, Name(e.verdict), Headline(e));
    text +=
        Circumstances(e) + FailingLine(e, options) + Figures(e) + Holders(e, options) + Blockers(e, options);
    if (!e.advice.empty()) text += "\n  Advice:\n";
    for (const Advice& advice : e.advice)
      text += "    " + Printable(AdviceText(e, advice, options.grouping)) + '\n';
    parts.push_back(std::move(text));
  }
  if (!all.empty() && FitCanRunPast(all.back())) parts.push_back(FitHint(run, all.back()));
  return Join(parts, "\n");
}

std::string WhyText(const Run& run, const ExplainOptions& options) {
  const std::string failures = FailuresText(run, options);
  const std::string hazards = options.latest_failure_only ? "" : HazardsText(run, options);
  return FirstToFailText(run, options) + hazards + (hazards.empty() || failures.empty() ? "" : "\n") +
         failures;
}

}  // namespace ttmem
