#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/replay.h"
#include "base/text.h"
#include "cli/explain_flags.h"
#include "views/explain/json.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

std::string NoteIfEarlier(Host& host, const Job& failed) {
  const Job latest = host.FindJob({JobQuery::Which::kLatest});
  const bool same_run = latest.id == failed.id || (!latest.run_id.empty() && latest.run_id == failed.run_id);
  if (same_run || !latest.failures.empty()) return "";
  return fmt::format(
      "your latest job, pid {} ({}), had no memory failure. This is of an earlier one, pid {} ({}).",
      PidText(latest.identity), CommandWithoutFolder(latest.identity.program), PidText(failed.identity),
      CommandWithoutFolder(failed.identity.program));
}

class Why : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Text("target", "PID|RUN", target_,
               "A pid, a job's id or a run file; by default your latest job that had a failure");
    flags.Switch("--last", last_, "Only the latest failure");
    output_.Declare(flags);
    flags.Examples("ttmem why\nttmem why 4242 --stacks\nttmem why train.ttmem --skip-frames '*/utils.py'");
  }

  int Execute(Host& host) override {
    Run run = LoadTarget(host, target_, JobQuery::Which::kLatestFailed);
    if (last_) KeepLatestFailure(run);
    const std::string earlier = target_.empty() ? NoteIfEarlier(host, run.jobs.at(0)) : "";
    if (output_.json()) {
      Json json = FailuresJson(run, output_.options());
      json["notices"] = Caveats(run);
      if (!earlier.empty()) json["notices"].push_back(earlier);
      Print(Dump(json));
    } else {
      if (!earlier.empty()) Print("Note: " + Printable(earlier) + "\n\n");
      const std::string text = WhyText(run, output_.options());
      Print((text.empty() ? "No memory failure was recorded for this job.\n" : text) + CaveatsText(run));
    }
    return 0;
  }

 private:
  std::string target_;
  bool last_ = false;
  OutputFlags output_;
};

const Register<Why> registered("why", "Explain why a job ran out of memory");

}  // namespace
}  // namespace ttmem
