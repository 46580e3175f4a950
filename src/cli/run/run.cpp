#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "analysis/ranks.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/explain_flags.h"
#include "cli/file_pattern.h"
#include "cli/run/child.h"
#include "cli/run/job_environment.h"
#include "cli/run/run_follower.h"
#include "cli/run/run_recorder.h"
#include "family/reasons.h"
#include "mock/sandbox.h"
#include "monitor/join_runs.h"
#include "store/output_file.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class RunCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--mock", "BOARD|FILE", board_,
               "Run with no hardware, on a cluster descriptor or one of: " + Join(mock::BoardNames(), ", "));
    flags.Text("-o,--output", "RUN", run_file_,
               "Record the run in this file; {rank} and {host} in its name are filled in");
    flags.Text("--json", "FILE", json_file_, "Write the report as JSON; - is standard output");
    limits_.Declare(flags);
    DeclareSkipFrames(flags, options_.grouping);
    flags.Switch("--native", tracking_.native,
                 "Record native stacks as well as Python ones, which is slower");
    flags.Switch("--no-sites", tracking_.no_sites, "Record no stacks");
    flags.Switch("--no-runtime-counters", tracking_.no_counters,
                 "Turn off tt-metal's own counters, which are slow on many chips");
    flags.Switch("-q,--quiet", quiet_, "Leave out the summary");
    flags.Rest(command_, "The job and its arguments");
    flags.Examples(
        "ttmem run -- python model.py\n"
        "ttmem run --mock t3000 -o model.ttmem -- python model.py\n"
        "ttmem run --budget dram=8GiB -- pytest tests\n"
        "mpirun -np 4 ttmem run -o model-{rank}.ttmem -- python model.py");
  }

  int Execute(Host& /*host*/) override {
    RefuseContradictions();
    run_file_ = NameForRank(run_file_, rank_, "-o");
    json_file_ = NameForRank(json_file_, rank_, "--json");
    limits_.Parse();
    if (!json_file_.empty()) RequireOutput(json_file_);  // Now, and not after hours of work.
    std::optional<mock::Sandbox> sandbox;
    if (!board_.empty()) sandbox.emplace(board_, command_);
    if (sandbox && !sandbox->notice().empty()) Warn(sandbox->notice());
    if (sandbox && StartsRanks())
      Warn(std::string("tt-metal refuses ranks that share one mock board: ") + family::kRanksRemedy);
    if (!run_file_.empty()) recorder_.emplace(run_file_, MaskedCommand(command_));

    RunFollower follower;
    tracking_.uses = recorder_.has_value();
    Child child(command_, JobEnvironment(follower.run_id(), sandbox ? &*sandbox : nullptr, tracking_));
    if (recorder_) recorder_->Start();
    Run run = follower.Follow(child, recorder_ ? &*recorder_ : nullptr);
    run.command = MaskedCommand(command_);
    if (recorder_) Attempt([&] { recorder_->Finish(run); });
    NoteUntrackedRanks(run);  // It is not recorded, since another file may have those ranks.
    const Verdicts verdicts = limits_.Check(run, options_.grouping);

    options_.width = TerminalWidth(STDERR_FILENO);
    Summarise(run, child.fatal_signal());
    Tell(VerdictsText(verdicts, options_));
    if (!json_file_.empty()) {
      const char* fresh_line = json_file_ == "-" ? "\n" : "";
      Attempt([&] { WriteOutput(json_file_, fresh_line + Dump(ReportJson(run, options_, &verdicts))); });
    }
    if (*run.exit_status != 0) return *run.exit_status;
    if (const int status = ExitStatus(verdicts)) return status;
    return saved_ ? 0 : 1;
  }

 private:
  void RefuseContradictions() const {
    if (command_.empty()) throw UsageError("name the job to run: ttmem run [OPTIONS] -- COMMAND...");
    if (run_file_ == "-") throw UsageError("a run cannot be recorded on standard output; give -o a file");
    if (!run_file_.empty() && ResolvedPath(run_file_) == ResolvedPath(json_file_))
      throw UsageError("-o and --json name the same file");
    if (tracking_.native && tracking_.no_sites) throw UsageError("give only one of --native and --no-sites");
    if (StartsRanks() && (HasRankField(run_file_) || HasRankField(json_file_)))
      throw UsageError(std::string("for each rank to write a file, ") + family::kRanksRemedy);
  }

  bool StartsRanks() const {
    return !rank_ && family::IsLauncher(std::string_view(command_[0]).substr(command_[0].rfind('/') + 1));
  }

  // A rank answers for itself alone, but for all of any launch that it makes.
  void NoteUntrackedRanks(Run& run) const {
    const std::vector<int32_t> missing = MissingRanks(run.jobs, rank_);
    if (!missing.empty()) AddUnseen(run, family::UntrackedRanksReason(NumberRanges(missing)));
  }

  void Summarise(const Run& run, int fatal_signal) {
    if (fatal_signal != 0)
      Remark(fmt::format("the job was ended by signal {} ({})", fatal_signal, strsignal(fatal_signal)));
    if (run.jobs.empty() && run.unseen.empty()) Remark("nothing was tracked: " + WhyNothingWasTracked());
    if (run.jobs.empty() || quiet_) {
      for (const std::string& reason : run.unseen) Remark(reason);
    } else {
      Tell(SummaryText(run, options_));
    }
    const std::string why = run.exit_status != 0 && !run.jobs.empty() ? FailuresText(run, options_) : "";
    if (!why.empty()) Tell("\n" + why);
  }

  void Tell(std::string_view text) {
    if (text.empty()) return;
    LeaveTheJobsLine();
    WriteAll(STDERR_FILENO, text);
  }

  void Remark(const std::string& line) {
    LeaveTheJobsLine();
    Warn(line);
  }

  // The job writes straight to its streams, so we cannot know whether it has finished its last line.
  void LeaveTheJobsLine() {
    if (!std::exchange(left_the_jobs_line_, true)) WriteAll(STDERR_FILENO, "\n");
  }

  // One output's failure must cost neither the other, nor the job's own status.
  void Attempt(const std::function<void()>& write) {
    try {
      write();
    } catch (const Error& error) {
      Remark(error.what());
      saved_ = false;
    }
  }

  std::string board_, run_file_, json_file_;
  const std::optional<family::Rank> rank_ = family::OwnRank();
  LimitFlags limits_;
  std::vector<std::string> command_;
  bool quiet_ = false;
  Tracking tracking_;
  bool left_the_jobs_line_ = false, saved_ = true;
  ExplainOptions options_{.grouping = {.look_past = true}};
  std::optional<RunRecorder> recorder_;
};

const Register<RunCommand> registered("run", "Run a job, track it, and report on its memory");

}  // namespace
}  // namespace ttmem
