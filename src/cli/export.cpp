#include "views/export/export.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstdio>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "cli/explain_flags.h"
#include "cli/progress_line.h"
#include "views/export/labels.h"

namespace ttmem {
namespace {

struct Format {
  std::string_view name, extension;
  void (*write)(const Run&, const ExportOptions&, const Sink&);
  bool readable;  // Fit to be shown on a terminal.
  size_t passes;  // How often it reads the events.
};
constexpr Format kFormats[] = {{"html", ".html", WriteHtml, false, 2},
                               {"perfetto", ".pftrace", WritePerfetto, false, 1},
                               {"folded", ".folded", WriteFolded, true, 0},
                               {"csv", ".csv", WriteCsv, true, 1}};

// Buffered. A regular file is written under another name first, so that a failed export replaces nothing.
class Output {
 public:
  explicit Output(const std::string& path) : path_(path) {
    if (path == "-") return;
    struct stat info{};
    const bool exists = lstat(path_.c_str(), &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
      file_.Reset(open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    } else {
      partial_ = fmt::format("{}.{}.partial", path_, getpid());
      file_.Reset(open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                       exists ? info.st_mode & 0777 : 0666));
    }
    if (!file_) throw SystemError("cannot write " + path_);
  }
  ~Output() {
    if (!partial_.empty()) unlink(partial_.c_str());
  }

  void Append(std::string_view text) {
    pending_ += text;
    if (pending_.size() >= kBlock) Flush();
  }

  void Finish() {
    Flush();
    if (!partial_.empty() && rename(partial_.c_str(), path_.c_str()) != 0)
      throw SystemError("cannot write " + path_);
    partial_.clear();
  }

 private:
  static constexpr size_t kBlock = 256 << 10;

  void Flush() {
    if (!file_) Print(pending_);
    if (file_ && !WriteAll(file_.get(), pending_)) throw SystemError("cannot write " + path_);
    pending_.clear();
  }

  std::string path_, partial_, pending_;
  Fd file_;
};

class Export final : public Command {
 public:
  void Declare(Flags& flags) override {
    std::vector<std::string> names;
    for (const Format& format : kFormats) names.emplace_back(format.name);
    DeclareTarget(flags, target_);
    flags.Choice("-f,--format", format_, names,
                 "By default, what the output's name ends in: .html, .pftrace, .folded or .csv");
    flags.Text("-o,--output", "FILE", path_, "Write here, not to standard output");
    kind_.Declare(flags);
    DeclareSkipFrames(flags, options_.grouping);
    flags.Examples(
        "ttmem export train.ttmem -o train.html\n"
        "ttmem export train.ttmem --format perfetto -o train.pftrace\n"
        "ttmem export 4242 --format folded --kind dram | flamegraph.pl > peak.svg");
  }

  int Execute() override {
    const Format& format = ChosenFormat();
    const bool to_terminal = path_ == "-" && isatty(STDOUT_FILENO);
    if (to_terminal && !format.readable) {
      throw UsageError(fmt::format("{} is not for a terminal; add -o FILE{}", format.name, format.extension));
    }
    if (SameFile(target_, path_)) throw UsageError(path_ + " is the run file itself; give -o another name");
    options_.kind = kind_.Read();

    Run run = LoadTarget(target_);
    // The page shows its caveats itself, and peaks do not depend on events.
    if (format.write == WriteCsv || format.write == WritePerfetto) {
      for (const std::string& caveat : ExportCaveats(run)) Warn(caveat);
    }
    std::optional<ProgressLine> progress;
    if (!to_terminal) progress.emplace(run, "exporting", format.passes);
    Output output(path_);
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

  std::string target_, format_, path_ = "-";
  KindFlag kind_;
  ExportOptions options_;
};

const Register<Export> registered("export",
                                  "Write a run as an HTML page, a Perfetto trace, folded stacks or CSV");

}  // namespace
}  // namespace ttmem
