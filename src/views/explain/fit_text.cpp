// The text of `ttmem fit`.
#include <fmt/core.h>

#include "analysis/settings.h"
#include "base/text.h"
#include "base/units.h"
#include "views/explain/parts.h"
#include "views/explain/whatif.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kHolderRows = 5, kMostNames = 4;

std::string Balance(const Fit::Need& need) {
  const std::optional<Bytes> needed = need.needed_bytes ? need.needed_bytes : need.peak_bytes;
  if (!needed || !need.capacity_bytes) return "";
  if (*needed > *need.capacity_bytes) return FormatBytes(*needed - *need.capacity_bytes) + " over";
  return need.over ? "over" : FormatBytes(*need.capacity_bytes - *needed) + " under";
}

Kind Tightest(const Fit& fit) {
  return *std::find_if(kKinds.rbegin(), kKinds.rend() - 1,
                       [&](Kind kind) { return fit.needs[kind].over && !fit.needs[Kind::kDram].over; });
}

// The runtime holds traces to the very size that it was given, though it rounds their pool up.
Fit::Need ShownNeed(const Trial& trial, Kind kind) {
  Fit::Need need = trial.fit.needs[kind];
  if (const Setting setting = kind == Kind::kTrace ? FindSetting(trial.run, kind) : Setting();
      setting.given > 0 && setting.needed)
    std::tie(need.needed_bytes, need.capacity_bytes) = std::pair(setting.needed, setting.given);
  return need;
}

std::string NeedsText(const Trial& trial, const ExplainOptions& options) {
  Table table({"ON EACH CHIP", ">PEAK", ">WITH HOLES", ">CAPACITY", ""});
  for (const Kind kind : kKinds) {
    const Fit::Need need = ShownNeed(trial, kind);
    if (need.peak_bytes.value_or(0) == 0 && kind != Kind::kDram) continue;
    table.Add({std::string(Title(kind)), FormatBytes(need.peak_bytes),
               need.needed_bytes ? FormatBytes(need.needed_bytes) : "", FormatBytes(need.capacity_bytes),
               kind != Kind::kL1 ? Balance(need) : ""});
  }
  return table.Render(2, options.width);
}

std::string SettingsLine(const Trial& trial) {
  std::vector<std::string> settings;
  for (const Kind region : kRegions) {
    const Setting setting = FindSetting(trial.run, region);
    // With no region, traces lie in DRAM, which is as good.
    if (setting.needed && setting.needed != setting.given &&
        (setting.given > 0 || trial.fit.needs[region].over))
      settings.push_back(
          fmt::format("{}={} (it had {})", SettingName(region), *setting.needed, *setting.given));
  }
  if (settings.empty()) return "";
  return fmt::format("\n  Open the device with {}{}.\n", trial.fit.whole ? "" : "at least ",
                     Join(settings, " and "));
}

std::string TrialText(const Trial& trial, const ExplainOptions& options) {
  if (trial.fit.outcome == Fit::Outcome::kRefused) return '\n' + FailuresText(trial.run, options);
  ExplainOptions brief = options;
  brief.rows = std::min(options.rows, kHolderRows);
  std::string text = '\n' + NeedsText(trial, options);
  if (const Margin* margin = FindLeastMargin(trial.run).margin)
    text += fmt::format("  The least L1 margin is {} per core.\n", MarginText(margin->bytes_per_core));
  if (const Peak peak = FindPeak(trial.run, Tightest(trial.fit), options.grouping); !peak.holders.empty())
    text += fmt::format("\n  Live at the {} peak:\n", Title(peak.kind)) + HoldersText(peak.holders, brief, 4);
  if (const std::string failures = trial.fit.whole ? "" : FailuresText(trial.run, options); !failures.empty())
    text += '\n' + failures;
  return text + SettingsLine(trial);
}

std::string CostText(const BoardFit& board, const ExplainOptions& options) {
  const std::optional<Cost> cost = FindCost(board.trials, board.search, options.grouping);
  if (!cost) return "";
  const VariedRange& range = *board.range;
  const int64_t from = range.Value(cost->from->index), to = range.Value(cost->to->index);
  const auto each = [&](Bytes bytes) { return FormatBytes((bytes + (to - from) / 2) / (to - from)); };
  const Bytes growth = *cost->change.after.bytes - cost->change.before.bytes.value_or(0);
  SiteTable table({">FOR EACH", "?TENSORS"}, options);
  std::vector<std::string> names;
  for (const SiteChange& site : cost->change.sites) {
    constexpr Bytes kNotableFraction = 100;
    if (names.size() == kMostNames || static_cast<Bytes>(site.bytes()) < growth / kNotableFraction) break;
    const Frame& frame = ShownFrame(site.site(), options.grouping);
    names.push_back(Printable(AssignedName(frame).empty() ? FrameName(frame) : AssignedName(frame)));
    table.Add({each(site.bytes()), TensorsText(site.after)}, &site.site());
  }
  return fmt::format("\n  From {} to {}, the {} peak grows by {} for each {}{}: {}\n", from, to,
                     Title(cost->change.after.kind), each(growth), range.name,
                     range.step > 1 ? fmt::format(" ({} a step)", each(growth * range.step)) : "",
                     Join(names, ", ")) +
         table.Render(4);
}

std::string SearchHeadline(const BoardFit& board) {
  const VariedRange& range = *board.range;
  const auto setting = [&](int64_t index) { return fmt::format("{}={}", range.name, range.Value(index)); };
  const Trial* const failed = board.failed();
  const std::string next = failed != nullptr ? setting(failed->index) + ' ' + BriefFitText(*failed) : "";
  if (board.largest()) {
    return fmt::format("the largest that fits is {}, {}", setting(board.search.fits()),
                       failed != nullptr ? "and " + next : "which is the top of the range");
  }
  if (board.problem.empty()) return "nothing in the range fits: " + next;
  std::string text = board.problem;
  if (board.search.fits() >= 0) text += "; so far " + setting(board.search.fits()) + " fits";
  return failed != nullptr ? text + ", and " + next : text;
}

}  // namespace

const Trial* BoardFit::shown() const {
  const auto found = std::ranges::find(trials, std::max<int64_t>(search.fits(), 0), &Trial::index);
  return found != trials.end() ? &*found : nullptr;
}

const Trial* BoardFit::failed() const {
  const auto found = std::ranges::find(trials, search.fails(), &Trial::index);
  return found != trials.end() ? &*found : nullptr;
}

std::optional<bool> BoardFit::fits() const {
  return problem.empty() ? std::optional(search.fits() >= 0) : std::nullopt;
}

std::optional<int64_t> BoardFit::largest() const {
  return range != nullptr && fits() == true ? std::optional(range->Value(search.fits())) : std::nullopt;
}

std::string BriefFitText(const Trial& trial) {
  const Fit& fit = trial.fit;
  if (fit.outcome == Fit::Outcome::kRefused)
    return "does not fit: " + Headline(ExplainFailures(trial.run).back());
  const Kind kind = Tightest(fit);
  const Fit::Need& need = fit.needs[kind];
  const char* verdict = fit.outcome == Fit::Outcome::kFits ? "fits" : "does not fit";
  if (kind != Kind::kDram) {
    const Setting setting = FindSetting(trial.run, kind);
    return fmt::format("{}: it needs {}={}, and has {}", verdict, SettingName(kind),
                       setting.needed.value_or(0), setting.given.value_or(0));
  }
  const bool by_holes = need.over && need.peak_bytes <= need.capacity_bytes;
  return fmt::format("{}: it needs {}{} of DRAM{}, {}", verdict, fit.whole ? "" : "at least ",
                     FormatBytes(need.needed_bytes ? need.needed_bytes : need.peak_bytes),
                     by_holes ? " because of its holes" : "", Balance(need));
}

std::string FitText(const BoardFit& board, const ExplainOptions& options) {
  const Trial* const shown = board.shown();
  std::string headline = board.problem;
  if (board.range != nullptr) {
    headline = SearchHeadline(board);
  } else if (headline.empty()) {
    headline = "the job " + BriefFitText(*shown);
  }
  std::string text = Printable(board.board + ": " + headline) + ".\n";
  if (!board.problem.empty()) return text;
  if (board.range != nullptr) {
    text +=
        CostText(board, options) + fmt::format("\n  With {}={}, after {}:", board.range->name,
                                               board.range->Value(shown->index), Counted(board.runs, "run"));
  }
  text += TrialText(*shown, options);
  if (const std::string best = BestSavingText(shown->run, options);
      !best.empty() && shown->fit.outcome != Fit::Outcome::kRefused)
    text += '\n' + best;
  if (const Trial* failed = board.failed();
      failed != nullptr && failed != shown && failed->fit.outcome == Fit::Outcome::kRefused)
    text += '\n' + FailuresText(failed->run, options);
  for (const std::string& notice : shown->run.snapshot.notices) text += "Note: " + Printable(notice) + '\n';
  return text;
}

}  // namespace ttmem
