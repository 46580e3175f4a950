#include "cli/explain_flags.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Report : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    DeclareTarget(flags, targets_);
    limits_.Declare(flags);
    output_.Declare(flags);
    flags.Examples(
        "ttmem report 4242\nttmem report train.ttmem --budget dram=8GiB\nttmem report train-*.ttmem");
  }

  int Execute(Host& host) override {
    limits_.Parse();
    const ExplainOptions options = output_.options();

    const Run run = LoadTarget(host, targets_);
    const Verdicts verdicts = limits_.Check(run, options.grouping);
    if (output_.json()) {
      Stream(ReportJson(run, options, &verdicts), Print);
    } else {
      const std::string limits = VerdictsText(verdicts, options);
      Print(ReportText(run, options) + (limits.empty() ? "" : '\n' + limits));
    }
    return ExitStatus(verdicts);
  }

 private:
  std::vector<std::string> targets_;
  LimitFlags limits_;
  OutputFlags output_;
};

const Register<Report> registered("report",
                                  "Show a job's peaks, what was live at each, its L1 and its kernels");

}  // namespace
}  // namespace ttmem
