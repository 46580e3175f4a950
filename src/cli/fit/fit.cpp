#include <fmt/core.h>

#include <csignal>
#include <deque>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/explain_flags.h"
#include "cli/file_pattern.h"
#include "cli/fit/trial_runner.h"
#include "store/output_file.h"
#include "store/run_file.h"
#include "views/explain/whatif.h"

namespace ttmem {
namespace {

constexpr int kFitsNone = 3, kSignalled = 128;

// While a job runs, its Child reads our signals. This is for those that come in between.
volatile std::sig_atomic_t interruption = 0;

void NoteInterruptions() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, [](int got) { interruption = got; }) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

class FitCommand : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("--mock", "BOARD[,BOARD...]", boards_,
               "Cluster descriptors, or any of: " + Join(mock::BoardNames(), ", "), true);
    flags.Text("--vary", "NAME=LOW..HIGH[:STEP]", vary_,
               "Find the largest value that fits. It replaces {NAME} in the command, and NAME is set");
    flags.Text("-t,--timeout", "DURATION", timeout_, "Kill a run that takes longer than this, such as 10min");
    flags.Text("--log", "FILE", log_file_, "Keep the job's output here, not in a new temporary file");
    flags.Text("-o,--output", "RUN", run_file_,
               "Keep the run for 'ttmem advise'; with --vary, the largest that fits");
    flags.Text("--json", "FILE", json_file_, "Write the result as JSON; - is standard output");
    DeclareSkipFrames(flags, options_.grouping);
    flags.Rest(plan_.command, "The job and its arguments");
    flags.Examples(
        "ttmem fit --mock n150,t3000 -- python model.py\n"
        "ttmem fit --mock n150 --vary CONTEXT=1024..131072:1024 -- python model.py --context {CONTEXT}");
  }

  int Execute(Host& /*host*/) override {
    const std::vector<std::string> names = ReadArguments();
    TrialLog log(log_file_);
    NoteInterruptions();
    std::deque<TrialRunner> runners;  // All at once, so that a wrong board is found before any work.
    for (const std::string& name : names) runners.emplace_back(name, plan_, log);
    Warn("the job's output goes to " + log.path());

    // With the JSON on standard output, the text gives way.
    const int text_output = json_file_ == "-" ? STDERR_FILENO : STDOUT_FILENO;
    options_.width = TerminalWidth(text_output);
    std::vector<BoardFit> boards;
    for (size_t place = 0; place < names.size() && (place == 0 || interruption == 0); ++place) {
      const BoardFit& board = boards.emplace_back(TryBoard(names[place], runners[place]));
      WriteAll(board.problem.empty() ? text_output : STDERR_FILENO,
               (place > 0 ? "\n" : "") + FitText(board, options_));
      if (!run_file_.empty() && board.shown() != nullptr) Keep(board.shown()->run);
    }
    if (!json_file_.empty()) WriteOutput(json_file_, Dump(FitJson(boards, log.path(), options_)));

    if (interruption != 0) return kSignalled + interruption;
    if (std::ranges::any_of(boards, [](const BoardFit& board) { return board.fits() == true; })) return 0;
    return std::ranges::all_of(boards, [](const BoardFit& board) { return board.fits() == false; })
               ? kFitsNone
               : 1;
  }

 private:
  // Returns the boards.
  std::vector<std::string> ReadArguments() {
    if (plan_.command.empty()) throw UsageError("name the job to run: ttmem fit --mock BOARD -- COMMAND...");
    if (!vary_.empty()) plan_.range = ParseVariedRange(vary_);
    if (!timeout_.empty()) plan_.timeout = ParseDuration(timeout_);
    if (plan_.timeout == 0) throw UsageError("a --timeout of 0 leaves the job no time");
    std::vector<std::string> names;
    for (const std::string_view name : Split(boards_, ',')) {
      if (!Trim(name).empty() && std::ranges::count(names, Trim(name)) == 0) names.emplace_back(Trim(name));
    }
    if (names.empty()) throw UsageError("--mock names no board");
    if (!run_file_.empty() && names.size() > 1)
      throw UsageError("-o keeps the run of one board; give --mock only one");
    if (run_file_ == "-" || log_file_ == "-") throw UsageError("only --json can go to standard output");
    const std::optional<family::Rank> rank = family::OwnRank();
    run_file_ = NameForRank(run_file_, rank, "-o");
    json_file_ = NameForRank(json_file_, rank, "--json");
    log_file_ = NameForRank(log_file_, rank, "--log");
    if (rank && rank->count > 1)
      Warn(fmt::format("this is rank {} of {}, and it answers for itself alone", rank->number, rank->count));
    std::set<std::string> outputs;
    for (const std::string* path : {&run_file_, &json_file_, &log_file_}) {
      if (!path->empty() && !outputs.insert(ResolvedPath(*path)).second)
        throw UsageError("two options name the file " + *path);
    }
    if (!json_file_.empty()) RequireOutput(json_file_);
    if (!run_file_.empty()) writer_.emplace(run_file_, MaskedCommand(plan_.command));
    return names;
  }

  BoardFit TryBoard(const std::string& name, TrialRunner& runner) {
    const VariedRange* const range = plan_.range ? &*plan_.range : nullptr;
    BoardFit board{.board = name, .range = range, .search = Search(range != nullptr ? range->count : 1)};
    while (!board.search.done() && board.problem.empty()) {
      const int64_t index = board.search.Next(PredictLargest(board.trials, board.search));
      if (interruption != 0) {
        board.problem = "interrupted";
        break;
      }
      const Nanos start = Now();
      ++board.runs;
      TrialRunner::Result result = runner.Run(index);
      if (result.interruption != 0) interruption = result.interruption;
      board.problem = result.problem;
      if (!result.problem.empty()) break;
      board.search.Note(index, result.trial.fit.outcome == Fit::Outcome::kFits);
      if (range != nullptr) {
        Warn(fmt::format("{}, run {} ({}): {}={} {}", name, board.runs, FormatDuration(Now() - start),
                         range->name, range->Value(index), BriefFitText(result.trial)));
      }
      board.trials.push_back(std::move(result.trial));
    }
    if (board.problem.empty() && board.trials.size() > 1 && AreAlike(board.trials)) {
      board.problem = fmt::format(
          "{0} changes nothing in the job's memory; have the job read ${0}, or put {{{0}}} in its command",
          range->name);
    }
    return board;
  }

  // From the model, so that overfull regions have their true reach.
  void Keep(const Run& run) {
    writer_->Start();
    for (size_t job = 0; job < run.jobs.size(); ++job) {
      run.read_events(job,
                      [&](std::span<const Event> events) { writer_->AddEvents(run.jobs[job].id, events); });
      writer_->SaveJob(run.jobs[job]);
    }
    writer_->Finish(run.exit_status, run.unseen);
  }

  std::string boards_, vary_, timeout_, log_file_, run_file_, json_file_;
  TrialPlan plan_;
  std::optional<RunWriter> writer_;
  ExplainOptions options_{.grouping = {.look_past = true}};
};

const Register<FitCommand> registered(
    "fit", "Tell whether a job fits a board, what it needs, and the largest size that fits");

}  // namespace
}  // namespace ttmem
