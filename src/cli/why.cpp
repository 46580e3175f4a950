#include <nlohmann/json.hpp>

#include "analysis/replay.h"
#include "cli/explain_flags.h"
#include "views/explain/json.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Why : public Command {
 public:
  void Declare(Flags& flags) override {
    flags.Text("target", "PID|RUN", target_,
               "A pid, a job's id or a run file; by default your latest job that had a failure");
    flags.Switch("--last", last_, "Only the latest failure");
    output_.Declare(flags);
    flags.Examples("ttmem why\nttmem why 4242 --stacks\nttmem why train.ttmem --skip-frames '*/utils.py'");
  }

  int Execute() override {
    Run run = LoadTarget(target_, DefaultTarget::kLatestFailure);
    if (last_) KeepLatestFailure(run);
    if (output_.json()) {
      Print(Dump(FailuresJson(run, output_.options())));
    } else {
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
