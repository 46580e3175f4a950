#include "cli/explain_flags.h"
#include "cli/progress_line.h"
#include "views/explain/ranks.h"
#include "views/explain/whatif.h"

namespace ttmem {
namespace {

class Advise : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.List("target", "RUN", targets_, "A run file, or those of all ranks");
    output_.Declare(flags);
    flags.Examples("ttmem run -o train.ttmem -- python train.py\nttmem advise train.ttmem");
  }

  int Execute(Host& host) override {
    const ExplainOptions options = output_.options();
    Run run = LoadTarget(host, targets_);
    const Savings savings = Find(run, options.grouping);
    Print(output_.json() ? Dump(SavingsJson(savings, options))
                         : FindingsText(run, options) + SavingsText(savings, options) + CaveatsText(run));
    return 0;
  }

 private:
  static Savings Find(Run& run, const Grouping& grouping) {
    const ProgressLine progress(run, "reading the run", 1);
    return FindSavings(run, grouping);
  }

  std::vector<std::string> targets_;
  OutputFlags output_;
};

const Register<Advise> registered("advise",
                                  "Say what to change in a recorded job, and what each change saves");

}  // namespace
}  // namespace ttmem
