#include "cli/explain_flags.h"
#include "views/explain/json.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Compare : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Text("before", "PID|RUN", before_, "The run to compare with", true);
    flags.Text("after", "PID|RUN", after_, "The run whose changes are shown", true);
    output_.Declare(flags);
    flags.Examples("ttmem diff main.ttmem branch.ttmem");
  }

  int Execute(Host& host) override {
    const ExplainOptions options = output_.options();
    const Run before = LoadTarget(host, before_), after = LoadTarget(host, after_);
    const std::vector<PeakChange> changes = Diff(before, after, options.grouping.skip_frames);
    Print(output_.json() ? Dump(DiffJson(changes, options))
                         : DiffText(changes, options) + CaveatsText(before) + CaveatsText(after));
    return 0;
  }

 private:
  std::string before_, after_;
  OutputFlags output_{20};
};

const Register<Compare> registered("diff", "Compare the peaks of two runs, line by line");

}  // namespace
}  // namespace ttmem
