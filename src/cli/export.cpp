#include "views/export/export.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/explain_flags.h"
#include "cli/progress_line.h"
#include "store/output_file.h"
#include "views/explain/text.h"
#include "views/export/labels.h"

namespace ttmem {
namespace {

struct Format {
  std::string_view name, extension;
  void (*write)(const Run&, const ExportOptions&, const Sink&);
  bool readable;  // Fit to be shown on a terminal.
  size_t passes;  // How often it reads the events.
};
constexpr Format kFormats[] = {{"html", ".html", WriteHtml, false, 1},
                               {"perfetto", ".pftrace", WritePerfetto, false, 1},
                               {"folded", ".folded", WriteFolded, true, 0},
                               {"csv", ".csv", WriteCsv, true, 1}};

class Export final : public HostCommand {
 public:
  void Declare(Flags& flags) override {
    std::vector<std::string> names;
    for (const Format& format : kFormats) names.emplace_back(format.name);
    DeclareTarget(flags, targets_);
    flags.Choice("-f,--format", format_, names,
                 "By default, what the output's name ends in: .html, .pftrace, .folded or .csv");
    flags.Text("-o,--output", "FILE", path_, "Write here, not to standard output");
    kind_.Declare(flags);
    DeclareSkipFrames(flags, options_.grouping);
    DeclareKeepHelpers(flags, keep_helpers_);
    flags.Examples(
        "ttmem export train.ttmem -o train.html\n"
        "ttmem export train.ttmem --format perfetto -o train.pftrace\n"
        "ttmem export 4242 --format folded --kind dram | flamegraph.pl > peak.svg");
  }

  int Execute(Host& host) override {
    const Format& format = ChosenFormat();
    const bool to_terminal = path_ == "-" && isatty(STDOUT_FILENO);
    if (to_terminal && !format.readable) {
      throw UsageError(fmt::format("{} is not for a terminal; add -o FILE{}", format.name, format.extension));
    }
    RequireOutput(path_);
    options_.kind = kind_.Read();
    options_.grouping.look_past = !keep_helpers_;

    Run run = LoadTarget(host, targets_);
    // The page shows its caveats itself, and peaks do not depend on events.
    if (format.write != WriteHtml) {
      for (const std::string& caveat : format.passes > 0 ? ExportCaveats(run) : Caveats(run)) Warn(caveat);
    }
    std::optional<ProgressLine> progress;
    if (!to_terminal) progress.emplace(run, "exporting", format.passes);
    OutputFile output(path_, Print);
    format.write(run, options_, [&](std::string_view text) { output.Append(text); });
    output.Finish();
    return 0;
  }

 private:
  const Format& ChosenFormat() const {
    for (const Format& format : kFormats) {
      if (format_.empty() ? path_.ends_with(format.extension) : format_ == format.name) return format;
    }
    throw UsageError("which format? Add --format html, perfetto, folded or csv");
  }

  std::vector<std::string> targets_;
  std::string format_, path_ = "-";
  bool keep_helpers_ = false;
  KindFlag kind_;
  ExportOptions options_;
};

const Register<Export> registered("export",
                                  "Write a run as an HTML page, a Perfetto trace, folded stacks or CSV");

}  // namespace
}  // namespace ttmem
