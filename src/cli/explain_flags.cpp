#include "cli/explain_flags.h"

#include <unistd.h>

#include <algorithm>

#include "cli/progress_line.h"

namespace ttmem {

void OutputFlags::Declare(Flags& flags) {
  flags.Switch("--json", json_, "Print JSON");
  flags.Switch("--stacks", stacks_, "Give each stack its own row, and show it whole");
  DeclareSkipFrames(flags, grouping_);
  flags.Number("-n,--rows", rows_, 1, std::numeric_limits<int32_t>::max(),
               "The most rows in a table (default " + std::to_string(rows_) + ")");
  flags.Switch("--all", all_, "Show all rows");
}

ExplainOptions OutputFlags::options() const {
  const ExplainOptions options{.grouping = grouping_,
                               .rows = all_ ? kAllRows : static_cast<size_t>(rows_),
                               .width = TerminalWidth(STDOUT_FILENO)};
  return options.WithStacks(stacks_);
}

void DeclareTarget(Flags& flags, std::string& target) {
  flags.Text("target", "PID|RUN", target, "A pid, a job's id or a run file; by default your latest job");
}

void DeclareSkipFrames(Flags& flags, Grouping& grouping) {
  flags.List("--skip-frames", "GLOB", grouping.skip_frames,
             "Look past frames whose file or function matches; may be repeated");
}

void KindFlag::Declare(Flags& flags) {
  flags.Text("-k,--kind", "KIND", name_, "Only dram, l1, l1_small or trace");
}

std::optional<Kind> KindFlag::Read() const {
  return name_.empty() ? std::nullopt : std::optional(ParseKind(name_));
}

void BudgetFlags::Declare(Flags& flags) {
  flags.List("--budget", "KIND=SIZE", texts_,
             "Exit with 3 if this kind's peak on a chip is higher; may be repeated");
}

std::vector<Budget> BudgetFlags::Read() const {
  std::vector<Budget> budgets(texts_.size());
  std::transform(texts_.begin(), texts_.end(), budgets.begin(), ParseBudget);
  return budgets;
}

void BufferFlags::Declare(Flags& flags) {
  DeclareTarget(flags, target_);
  kind_.Declare(flags);
  flags.Choice("--at", at_, {"end", "peak", "failure"},
               "Now or at the job's end (the default), at each pool's peak (of a run file), or at the latest "
               "failure");
}

Run BufferFlags::Load(Host& host) const {
  return LoadTarget(host, target_,
                    at_ == "failure" ? JobQuery::Which::kLatestFailed : JobQuery::Which::kLatest);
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
