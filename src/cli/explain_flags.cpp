#include "cli/explain_flags.h"

#include <unistd.h>

#include <algorithm>

#include "base/units.h"
#include "cli/progress_line.h"

namespace ttmem {

void OutputFlags::Declare(Flags& flags) {
  flags.Switch("--json", json_, "Print JSON");
  flags.Switch("--stacks", stacks_, "Give each stack its own row, and show it whole");
  DeclareSkipFrames(flags, grouping_);
  DeclareKeepHelpers(flags, keep_helpers_);
  flags.Number("-n,--rows", rows_, 1, std::numeric_limits<int32_t>::max(),
               "The most rows in a table (default " + std::to_string(rows_) + ")");
  flags.Switch("--all", all_, "Show all rows");
}

ExplainOptions OutputFlags::options() const {
  const ExplainOptions options{
      .grouping = {.skip_frames = grouping_.skip_frames, .look_past = !keep_helpers_},
      .rows = all_ ? kAllRows : static_cast<size_t>(rows_),
      .width = TerminalWidth(STDOUT_FILENO),
      .unchanged_sites = all_};
  return options.WithStacks(stacks_);
}

void DeclareTarget(Flags& flags, std::string& target) {
  flags.Text("target", "PID|RUN", target, "A pid, a job's id or a run file; by default your latest job");
}

void DeclareTarget(Flags& flags, std::vector<std::string>& targets) {
  flags.List("target", "PID|RUN", targets,
             "A pid, a job's id, a run file or those of all ranks; by default your latest job");
}

void DeclareSkipFrames(Flags& flags, Grouping& grouping) {
  flags.List("--skip-frames", "GLOB", grouping.skip_frames,
             "Look past frames whose file or function matches; may be repeated");
}

void DeclareKeepHelpers(Flags& flags, bool& keep) {
  flags.Switch("--keep-helpers", keep, "Show a line that holds most of the memory, not its callers");
}

void KindFlag::Declare(Flags& flags) {
  flags.Text("-k,--kind", "KIND", name_, "Only dram, l1, l1_small or trace");
}

std::optional<Kind> KindFlag::Read() const {
  return name_.empty() ? std::nullopt : std::optional(ParseKind(name_));
}

void LimitFlags::Declare(Flags& flags) {
  flags.List("--budget", "KIND=SIZE", budget_texts_,
             "Exit with 3 if this kind's peak on a chip is higher; may be repeated");
  flags.Text("--min-l1-margin", "SIZE", margin_text_, "Exit with 3 if a launch left less L1 free on a core");
}

void LimitFlags::Parse() {
  std::ranges::transform(budget_texts_, std::back_inserter(budgets_), ParseBudget);
  if (!margin_text_.empty()) margin_ = ParseBytes(margin_text_);
}

Verdicts LimitFlags::Check(const Run& run, const Grouping& grouping) const {
  Verdicts verdicts{CheckBudgets(run, budgets_, grouping)};
  if (margin_) verdicts.margin = {*margin_, FindLeastMargin(run)};
  return verdicts;
}

void BufferFlags::Declare(Flags& flags) {
  DeclareTarget(flags, targets_);
  kind_.Declare(flags);
  flags.Choice("--at", at_, {"end", "peak", "failure"},
               "Now or at the job's end (the default), at each pool's peak (of a run file), or at the latest "
               "failure");
}

Run BufferFlags::Load(Host& host) const {
  return LoadTarget(host, targets_,
                    at_ == "failure" ? JobQuery::Which::kLatestFailed : JobQuery::Which::kLatest,
                    /*needs_tracker=*/at_ != "end");
}

Moment BufferFlags::MomentOf(Run& run) const {
  if (at_ != "peak") return at_ == "failure" ? AtFailure(run) : BuffersAtEnd(run);
  const ProgressLine progress(run, "finding the peaks", kPassesToPeaks);
  return AtPeaks(run);
}

std::string BufferFlags::NoneText(const Moment& moment) const {
  const auto holds = [](const PoolState& state) { return !state.buffers.empty(); };
  const auto runs = [](const PoolState& state) { return state.job->state == JobState::kRunning; };
  if (std::ranges::any_of(moment, holds)) return "No live buffer matches.\n";
  if (at_ != "end" || moment.empty() || std::ranges::any_of(moment, runs)) return "No buffer is live.\n";
  return "No buffer was live when the job ended. Try --at peak on a run file, or --at failure.\n";
}

}  // namespace ttmem
