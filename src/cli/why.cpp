#include <fmt/core.h>

#include "base/text.h"
#include "cli/explain_flags.h"
#include "family/rank.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

std::string NoteIfEarlier(Host& host, const Job& failed) {
  const Job latest = host.FindJob({JobQuery::Which::kLatest});
  const bool same_run = latest.id == failed.id || family::OfOneRun(latest.run_id, failed.run_id);
  if (same_run || !latest.failures.empty()) return "";
  return fmt::format(
      "your latest job, pid {} ({}), had no memory failure. This is of an earlier one, pid {} ({}).",
      PidText(latest.identity), CommandWithoutFolder(latest.identity.program), PidText(failed.identity),
      CommandWithoutFolder(failed.identity.program));
}

bool LatestJobHadHazards(Host& host) try {
  return !host.FindJob({JobQuery::Which::kLatest}).hazards.empty();
} catch (const Refusal&) {
  return false;  // The search for a failure says what is wrong.
}

class Why : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.List("target", "PID|RUN", targets_,
               "A pid, a job's id, a run file or those of all ranks; by default your latest job that had a "
               "failure, or your last one if it had a hazard");
    flags.Switch("--last", last_, "Only the latest failure");
    output_.Declare(flags);
    flags.Examples("ttmem why\nttmem why 4242 --stacks\nttmem why train.ttmem --skip-frames '*/utils.py'");
  }

  int Execute(Host& host) override {
    const bool endangered = targets_.empty() && !last_ && LatestJobHadHazards(host);
    const Run run =
        LoadTarget(host, targets_, endangered ? JobQuery::Which::kLatest : JobQuery::Which::kLatestFailed);
    ExplainOptions options = output_.options();
    options.latest_failure_only = last_;
    const std::string earlier = targets_.empty() ? NoteIfEarlier(host, run.jobs.at(0)) : "";
    if (output_.json()) {
      Stream(FailuresJson(run, options, earlier), Print);
    } else {
      if (!earlier.empty()) Print("Note: " + Printable(earlier) + "\n\n");
      const std::string text = WhyText(run, options);
      Print((text.empty() ? "No memory failure was recorded for this job.\n" : text) + CaveatsText(run));
    }
    return 0;
  }

 private:
  std::vector<std::string> targets_;
  bool last_ = false;
  OutputFlags output_;
};

const Register<Why> registered("why", "Explain why a job ran out of memory, and its hazards");

}  // namespace
}  // namespace ttmem
