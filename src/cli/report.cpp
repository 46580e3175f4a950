#include "cli/explain_flags.h"
#include "views/explain/json.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Report : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    DeclareTarget(flags, target_);
    budgets_.Declare(flags);
    output_.Declare(flags);
    flags.Examples("ttmem report 4242\nttmem report train.ttmem --budget dram=8GiB");
  }

  int Execute(Host& host) override {
    const std::vector<Budget> budgets = budgets_.Read();
    const ExplainOptions options = output_.options();

    const Run run = LoadTarget(host, target_);
    const std::vector<BudgetResult> results = CheckBudgets(run, budgets, options.grouping);
    if (output_.json()) {
      Stream(ReportJson(run, options, &results), Print);
    } else {
      Print(ReportText(run, options) + (results.empty() ? "" : '\n' + BudgetsText(results, options)));
    }
    return BudgetStatus(results);
  }

 private:
  std::string target_;
  BudgetFlags budgets_;
  OutputFlags output_;
};

const Register<Report> registered("report",
                                  "Show a job's peaks, what was live at each, its L1 and its kernels");

}  // namespace
}  // namespace ttmem
