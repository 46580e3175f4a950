#include "analysis/progress.h"

#include <algorithm>

namespace ttmem {

void ReportProgress(Run& run, size_t passes, std::function<void(double)> report) {
  if (!run.read_events) return;
  struct Life {
    double start, length;
  };
  std::vector<Life> lives;
  lives.reserve(run.jobs.size());
  for (const Job& job : run.jobs)
    lives.push_back({Seconds(job.started), std::max(Seconds(job.as_of) - Seconds(job.started), 1e-9)});
  const auto readings = static_cast<double>(passes * lives.size());

  // The number of events is not known, so a reading is as far along as its events' time.
  run.read_events = [read = std::move(run.read_events), report = std::move(report), lives = std::move(lives),
                     readings, finished = 0.0](size_t job, const EventVisitor& visit) mutable {
    read(job, [&](std::span<const Event> events) {
      visit(events);
      if (events.empty()) return;
      const double share = (Seconds(events.back().time) - lives[job].start) / lives[job].length;
      report(std::min((finished + std::clamp(share, 0.0, 1.0)) / readings, 1.0));
    });
    ++finished;
  };
}

}  // namespace ttmem
