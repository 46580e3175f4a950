#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/explain_flags.h"
#include "cli/progress_line.h"
#include "views/explain/documents.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

class Ops : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    DeclareTarget(flags, target_);
    flags.Choice("-s,--sort", sort_, orders_, "The order of the rows (default margin)");
    flags.Text("-f,--filter", "TEXT", filter_,
               "Only those with this text or glob in their op, module, scope or stack");
    flags.Text("--min-size", "SIZE", min_size_,
               "Only those whose program buffers take at least this on a core");
    flags.Number("--show", show_, 1, std::numeric_limits<int32_t>::max(),
                 "Draw a core's L1 at the least margin of the row with this number");
    output_.Declare(flags);
    flags.Examples(
        "ttmem ops 4242\nttmem ops train.ttmem --filter Attention --sort program\nttmem ops train.ttmem "
        "--show 1");
  }

  int Execute(Host& host) override {
    const ExplainOptions options = output_.options();
    const OpQuery query{
        .order = static_cast<OpQuery::Order>(std::ranges::find(orders_, sort_) - orders_.begin()),
        .match = filter_,
        .min_program_bytes = ParseBytes(min_size_),
        .fold_layers = !output_.json()};
    Run run = LoadTarget(host, target_);
    const std::vector<OpRow> rows = SelectOps(run, query, options.grouping);
    if (show_ != 0) return Show(run, rows, options);
    if (output_.json()) {
      Stream(OpsJson(run, rows, options), Print);
    } else {
      Print((rows.empty() ? NoneText(run) : OpsText(rows, options) + "--show # draws a core's L1.\n") +
            CaveatsText(run));
    }
    return 0;
  }

 private:
  int Show(Run& run, std::span<const OpRow> rows, const ExplainOptions& options) const {
    if (show_ > std::ssize(rows))
      throw Error(fmt::format("there is no row {}: the list has {}", show_, Counted(rows.size(), "row")));
    const OpRow& row = rows[show_ - 1];
    Moment moment;
    if (const Margin& least = row.op.least; least.known()) {
      const ProgressLine progress(run, "finding that launch", 1);
      moment = AtTime(run, *row.job, row.job->pools[least.pool].group, least.time);
    }
    if (output_.json()) {
      Stream(OpsJson(run, {&row, 1}, options, &moment), Print);
    } else {
      Print(OpText(row, moment, options) + CaveatsText(run));
    }
    return 0;
  }

  static std::string NoneText(const Run& run) {
    if (std::ranges::any_of(run.jobs, [](const Job& job) { return !job.ops.empty(); }))
      return "No op matches.\n";
    return KnowsLaunches(run) ? "No op was recorded for this job.\n"
                              : "This job's launches could not be seen.\n";
  }

  // As OpQuery::Order has them.
  const std::vector<std::string> orders_{"margin",      "first", "launches", "program",
                                         "temporaries", "l1",    "dram"};
  std::string target_, sort_ = "margin", filter_, min_size_ = "0";
  int64_t show_ = 0;
  OutputFlags output_{30};
};

const Register<Ops> registered("ops", "List a job's ops, with their program buffers and their L1 margins");

}  // namespace
}  // namespace ttmem
