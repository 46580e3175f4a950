#include "cli/explain_flags.h"
#include "cli/file_pattern.h"
#include "store/output_file.h"
#include "store/report_file.h"
#include "views/explain/documents.h"
#include "views/explain/ranks.h"
#include "views/explain/text.h"
#include "views/page/run_page.h"

namespace ttmem {
namespace {

class Compare : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    flags.Text("before", "PID|RUN", before_, "The run to compare with, or the JSON of its report", true);
    flags.Text("after", "PID|RUN", after_, "The run whose changes are shown", true);
    flags.Text("--fail-above", "PERCENT%|SIZE", limit_,
               "Exit with 3 if a peak rose by more, such as 2% or 64M");
    flags.Text("-o,--output", "FILE.html", page_, "Also write a page with the two runs side by side");
    output_.Declare(flags);
    flags.Examples("ttmem diff main.ttmem branch.ttmem\nttmem diff main.json branch.ttmem --fail-above 2%");
  }

  int Execute(Host& host) override {
    const ExplainOptions options = output_.options();
    const std::optional<Allowance> allowance =
        limit_.empty() ? std::nullopt : std::optional(ParseAllowance(limit_));
    if (!page_.empty()) RequireOutput(page_);
    const Run before = Load(host, before_), after = Load(host, after_);
    const std::vector<PeakChange> changes = Diff(before, after, options.grouping);
    if (!page_.empty()) {
      OutputFile file(page_, Print);
      WriteDiffHtml(before, after, changes,
                    {.grouping = {.skip_frames = options.grouping.skip_frames,
                                  .look_past = options.grouping.look_past}},
                    [&](std::string_view text) { file.Append(text); });
      file.Finish();
    }
    if (output_.json()) {
      Print(Dump(DiffJson(changes, options, allowance ? &*allowance : nullptr)));
    } else {
      for (const std::string& line : Mishaps(before, after)) Print(line + "\n\n");
      Print(DiffText(changes, options) + RankChangesText(before, after, options) + CaveatsText(before) +
            CaveatsText(after) + (allowance ? AllowanceText(changes, *allowance, limit_) : ""));
    }
    const auto any_gives = [&](std::optional<bool> answer) {
      return allowance && std::ranges::any_of(changes, [&](const PeakChange& change) {
               return RoseBeyond(change, *allowance) == answer;
             });
    };
    return any_gives(true) ? 3 : any_gives(std::nullopt) ? 1 : 0;
  }

 private:
  static Run Load(Host& host, const std::string& target) {
    const std::vector<std::string> files = MatchingFiles(target);
    return std::ranges::all_of(files, IsReportFile) ? ReadReportFiles(files) : LoadTarget(host, target);
  }

  std::string before_, after_, limit_, page_;
  OutputFlags output_{20};
};

const Register<Compare> registered("diff", "Compare the peaks of two runs, line by line");

}  // namespace
}  // namespace ttmem
