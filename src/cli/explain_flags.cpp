#include "cli/explain_flags.h"

#include <algorithm>

#include "analysis/replay.h"

namespace ttmem {

void OutputFlags::Declare(Flags& flags) {
  flags.Switch("--json", json_, "Print JSON");
  flags.Switch("--stacks", stacks_, "Show each site's whole stack");
  flags.List("--skip-frames", "GLOB", skip_frames_,
             "Look past frames whose file or function matches; may be repeated");
  flags.Number("-n,--rows", rows_, 1, std::numeric_limits<int32_t>::max(), "The most rows in a table");
  flags.Switch("--all", all_, "Show all rows");
}

ExplainOptions OutputFlags::options() const {
  return {.grouping = {.skip_frames = skip_frames_},
          .stacks = stacks_,
          .rows = all_ ? kAllRows : static_cast<size_t>(rows_)};
}

void DeclareTarget(Flags& flags, std::string& target) {
  flags.Text("target", "PID|RUN", target, "A process or a run file; by default your latest job");
}

void BufferFlags::Declare(Flags& flags) {
  DeclareTarget(flags, target_);
  flags.Text("-k,--kind", "KIND", kind_, "Only dram, l1, l1_small or trace");
  flags.Choice("--at", at_, {"end", "peak", "failure"},
               "Now or at the job's end, at each pool's peak (of a run file), or at the latest failure");
}

std::optional<Kind> BufferFlags::kind() const {
  return kind_.empty() ? std::nullopt : std::optional(ParseKind(kind_));
}

Run BufferFlags::Load() const {
  Run run = LoadTarget(target_, at_ == "failure" ? DefaultTarget::kLatestFailure : DefaultTarget::kLatestJob);
  if (at_ == "failure") RewindToFailure(run);
  if (at_ == "peak") RewindToPeaks(run);
  return run;
}

std::string BufferFlags::NoneText(const Run& run) const {
  const auto holds = [](const Job& job) { return !job.buffers.empty(); };
  const auto runs = [](const Job& job) { return job.state == JobState::kRunning; };
  if (std::any_of(run.jobs.begin(), run.jobs.end(), holds)) return "No live buffer matches.\n";
  if (at_ != "end" || std::any_of(run.jobs.begin(), run.jobs.end(), runs)) return "No buffer is live.\n";
  return "No buffer was live when the job ended. Try --at peak or --at failure.\n";
}

}  // namespace ttmem
