#include <fmt/core.h>

#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/switch.h"
#include "base/text.h"
#include "cli/explain_flags.h"
#include "cli/run/child.h"
#include "cli/run/run_follower.h"
#include "cli/run/run_recorder.h"
#include "mock/sandbox.h"
#include "store/output_file.h"
#include "views/explain/json.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

std::string TrackerPath() {
  std::string path = InstallPrefix() + "/lib/libtt_alloc_tracker.so";
  if (access(path.c_str(), R_OK) != 0) throw SystemError("cannot find the tracker, " + path);
  return path;
}

// LD_PRELOAD has no way to quote a space or a colon, but the loader's search path can hold a space.
void Preload(std::string path, std::map<std::string, std::string>& environment) {
  const auto append = [&](const char* name, const std::string& entry) {
    const std::string before = environment.contains(name) ? environment[name] : Env(name);
    environment[name] = before.empty() ? entry : before + ":" + entry;
  };
  if (path.find(':') != std::string::npos)
    throw Error("cannot preload " + path + ": move it to a path with no colon");
  if (path.find(' ') != std::string::npos) {
    append("LD_LIBRARY_PATH", path.substr(0, path.rfind('/')));
    path.erase(0, path.rfind('/') + 1);
  }
  append("LD_PRELOAD", path);
}

constexpr const char* kSwitch = "TT_ALLOC_TRACKING_ENABLED";

bool SwitchedOff() { return MeansOff(Env(kSwitch).c_str()); }

std::string WhyNothingWasTracked() {
  if (SwitchedOff()) return kSwitch + ('=' + Env(kSwitch)) + " turns the tracker off";
  const std::string folder = LedgerFolder();
  if (access(folder.c_str(), W_OK) != 0) return SystemError("cannot write to TTMEM_DIR, " + folder).what();
  return "no process opened a device through tt-metal's shared library, or the tracker gave its reason "
         "above. "
         "Static and setuid programs, and containers that the job starts, are out of LD_PRELOAD's reach";
}

class RunCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--mock", "BOARD|FILE", board_,
               "Run with no hardware, on a cluster descriptor or one of: " + Join(mock::BoardNames(), ", "));
    flags.Text("-o,--output", "RUN", run_file_, "Record the run in this file");
    flags.Text("--json", "FILE", json_file_, "Write the report as JSON; - is standard output");
    limits_.Declare(flags);
    DeclareSkipFrames(flags, options_.grouping);
    flags.Switch("--native", native_, "Record native stacks as well as Python ones, which is slower");
    flags.Switch("--no-sites", no_sites_, "Record no stacks");
    flags.Switch("--no-runtime-counters", no_counters_,
                 "Turn off tt-metal's own counters, which are slow on many chips");
    flags.Switch("-q,--quiet", quiet_, "Leave out the summary");
    flags.Rest(command_, "The job and its arguments");
    flags.Examples(
        "ttmem run -- python model.py\n"
        "ttmem run --mock t3000 -o model.ttmem -- python model.py\n"
        "ttmem run --budget dram=8GiB -- pytest tests");
  }

  int Execute(Host& /*host*/) override {
    RefuseContradictions();
    limits_.Parse();
    if (!json_file_.empty()) RequireOutput(json_file_);  // Now, and not after hours of work.
    std::optional<mock::Sandbox> sandbox;
    if (!board_.empty()) sandbox.emplace(board_, command_);
    if (sandbox && !sandbox->notice().empty()) Warn(sandbox->notice());
    if (!run_file_.empty()) recorder_.emplace(run_file_, MaskedCommand(command_));

    RunFollower follower;
    Child child(command_, Environment(follower.run_id(), sandbox));
    if (recorder_) recorder_->Start();
    Run run = follower.Follow(child, recorder_ ? &*recorder_ : nullptr);
    run.command = MaskedCommand(command_);
    const Verdicts verdicts = limits_.Check(run, options_.grouping);

    options_.width = TerminalWidth(STDERR_FILENO);
    Summarise(run, child.fatal_signal());
    Tell(VerdictsText(verdicts, options_));
    const bool saved = Save(run, verdicts);
    if (*run.exit_status != 0) return *run.exit_status;
    if (const int status = ExitStatus(verdicts)) return status;
    return saved ? 0 : 1;
  }

 private:
  void RefuseContradictions() const {
    if (command_.empty()) throw UsageError("name the job to run: ttmem run [OPTIONS] -- COMMAND...");
    if (run_file_ == "-") throw UsageError("a run cannot be recorded on standard output; give -o a file");
    if (!run_file_.empty() && ResolvedPath(run_file_) == ResolvedPath(json_file_))
      throw UsageError("-o and --json name the same file");
    if (native_ && no_sites_) throw UsageError("give only one of --native and --no-sites");
  }

  std::map<std::string, std::string> Environment(const std::string& run_id,
                                                 const std::optional<mock::Sandbox>& sandbox) const {
    std::map<std::string, std::string> environment;
    if (sandbox) environment.insert(sandbox->environment().begin(), sandbox->environment().end());
    Preload(TrackerPath(), environment);
    environment["TTMEM_RUN_ID"] = run_id;
    environment[kSwitch] = SwitchedOff() ? "0" : "1";
    if (char folder[PATH_MAX];
        !LedgerFolder().starts_with('/') && realpath(LedgerFolder().c_str(), folder) != nullptr) {
      environment["TTMEM_DIR"] = folder;  // The job may change its folder.
    }
    if (native_) environment["TTMEM_NATIVE"] = "1";
    if (no_sites_) environment["TTMEM_SITES"] = "0";
    if (no_counters_) environment["TT_METAL_SHM_TRACKING_DISABLED"] = "1";
    return environment;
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
  bool Save(const Run& run, const Verdicts& verdicts) {
    bool saved = true;
    const auto attempt = [&](auto write) {
      try {
        write();
      } catch (const Error& error) {
        Remark(error.what());
        saved = false;
      }
    };
    if (recorder_) attempt([&] { recorder_->Finish(run); });
    if (!json_file_.empty()) {
      const char* fresh_line = json_file_ == "-" ? "\n" : "";
      attempt([&] { WriteOutput(json_file_, fresh_line + Dump(ReportJson(run, options_, &verdicts))); });
    }
    return saved;
  }

  std::string board_, run_file_, json_file_;
  LimitFlags limits_;
  std::vector<std::string> command_;
  bool native_ = false, no_sites_ = false, no_counters_ = false, quiet_ = false;
  bool left_the_jobs_line_ = false;
  ExplainOptions options_{.grouping = {.look_past = true}};
  std::optional<RunRecorder> recorder_;
};

const Register<RunCommand> registered("run", "Run a job, track it, and report on its memory");

}  // namespace
}  // namespace ttmem
