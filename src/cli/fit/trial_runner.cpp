#include "cli/fit/trial_runner.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstring>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/run/job_environment.h"
#include "cli/run/run_follower.h"
#include "store/output_file.h"

namespace ttmem {
namespace {

std::vector<std::string> WithValue(std::vector<std::string> command, const std::string& name,
                                   const std::string& value) {
  const std::string mark = '{' + name + '}';
  for (std::string& word : command) {
    for (size_t at = word.find(mark); at != word.npos; at = word.find(mark, at + value.size()))
      word.replace(at, mark.size(), value);
  }
  return command;
}

}  // namespace

TrialLog::TrialLog(std::string path) : path_(std::move(path)) {
  if (path_.empty()) {
    path_ = std::filesystem::temp_directory_path() / "ttmem-fit-XXXXXX.log";
    file_.Reset(mkostemps(path_.data(), std::strlen(".log"), O_APPEND | O_CLOEXEC));
  } else {
    RequireOutput(path_);
    file_.Reset(open(path_.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  }
  if (!file_) throw SystemError("cannot write " + path_);
}

void TrialLog::BeginRun(const std::string& title) {
  WriteAll(fd(), "==== " + Printable(title) + '\n');
  run_begin_ = lseek(fd(), 0, SEEK_END);
}

// Python names the exception in the first line after the traceback's last indented one. The runtime's log may
// follow.
std::string TrialLog::LastWords() const {
  constexpr uint64_t kTailBytes = 64 << 10, kLongest = 200;
  const uint64_t end = lseek(fd(), 0, SEEK_END);
  const std::string tail = ReadAt(fd(), std::max(run_begin_, end - std::min(end, kTailBytes)), kTailBytes);
  std::string_view last, exception;
  bool in_traceback = false;
  for (const std::string_view line : Split(tail, '\n')) {
    if (Trim(line).empty()) continue;
    last = line;
    if (in_traceback && !line.starts_with(' ')) exception = line;
    in_traceback = line.starts_with("Traceback ") || (in_traceback && line.starts_with(' '));
  }
  return Shorten(MaskSecrets(Trim(exception.empty() ? last : exception)), kLongest);
}

TrialRunner::TrialRunner(const std::string& board, const TrialPlan& plan, TrialLog& log)
    : board_(board), plan_(plan), log_(log), sandbox_(board, plan.command) {
  if (!sandbox_.notice().empty()) Warn(sandbox_.notice());
}

TrialRunner::Result TrialRunner::Run(int64_t index) {
  const std::string value = plan_.range ? std::to_string(plan_.range->Value(index)) : "";
  const std::vector<std::string> command =
      plan_.range ? WithValue(plan_.command, plan_.range->name, value) : plan_.command;
  const std::string with = plan_.range ? fmt::format(" with {}={}", plan_.range->name, value) : "";
  log_.BeginRun(board_ + with);

  RunRecorder recorder(fmt::format("{}/{}.ttmem", sandbox_.folder(), index), MaskedCommand(command));
  RunFollower follower;
  auto environment = JobEnvironment(follower.run_id(), &sandbox_, {.uses = true, .past_capacity = true});
  if (plan_.range) environment[plan_.range->name] = value;
  Child child(command, environment, Child::Unattended{log_.fd(), plan_.timeout});
  recorder.Start();
  Result result{{index, follower.Follow(child, &recorder)}};
  ttmem::Run& run = result.trial.run;
  run.command = MaskedCommand(command);
  recorder.Finish(run);

  result.interruption = child.interruption();
  if (result.interruption != 0 || child.timed_out()) {
    result.problem = child.timed_out() ? fmt::format("the job{} did not end within {}, and was killed", with,
                                                     FormatDuration(*plan_.timeout))
                                       : "interrupted";
    return result;
  }
  result.trial.fit = JudgeFit(run);
  if (DiedOfSomethingElse(run)) {
    const std::string words = log_.LastWords();
    const std::string how = child.fatal_signal() != 0
                                ? fmt::format("was ended by signal {} ({})", child.fatal_signal(),
                                              strsignal(child.fatal_signal()))
                                : fmt::format("failed with status {}", *run.exit_status);
    const std::string death = fmt::format("the job{} {}, and not for want of device memory{}", with, how,
                                          words.empty() ? "" : " (" + words + ')');
    (result.trial.fit.outcome == Fit::Outcome::kOver ? run.snapshot.notices.emplace_back() : result.problem) =
        death;
  } else if (result.trial.fit.outcome == Fit::Outcome::kUnseen) {
    result.problem =
        "it could not be checked: " + (run.unseen.empty() ? WhyNothingWasTracked() : run.unseen.front());
  }
  return result;
}

}  // namespace ttmem
