#include "cli/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include "analysis/progress.h"
#include "base/files.h"

namespace ttmem {

ProgressLine::ProgressLine(Run& run, std::string doing, size_t passes)
    : run_(run), unwatched_(run.read_events), doing_(std::move(doing)) {
  if (isatty(STDERR_FILENO) != 0) ReportProgress(run, passes, [this](double done) { Show(done); });
}

ProgressLine::~ProgressLine() {
  run_.read_events = std::move(unwatched_);
  if (shown_) WriteAll(STDERR_FILENO, "\r\x1b[K");
}

void ProgressLine::Show(double done) {
  if (Now() < next_) return;
  next_ = Now() + kInterval;
  shown_ = true;
  WriteAll(STDERR_FILENO, fmt::format("\rttmem: {}, {:.0f}%", doing_, 100 * done));
}

}  // namespace ttmem
