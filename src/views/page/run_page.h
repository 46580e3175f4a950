// The data of a run's page, which an exported file holds and the dashboard asks for.
#pragma once

#include "analysis/diff.h"
#include "views/export/export.h"
#include "views/page/story.h"

namespace ttmem {

// It reads the run's events once, and keeps about 30 bytes for each. The run must outlive it.
class RunPage {
 public:
  // A run that is shown `beside` this one looks past the same helpers.
  RunPage(const Run& run, ExportOptions options, const Run* beside = nullptr);

  std::string Embedded(size_t room_bytes) const;
  // These two are for a page that can ask again. They throw a UsageError if there is no such job or pool.
  std::string Served(const std::string& job_id) const;
  std::string Closer(const std::string& job_id, PoolId pool, StepId from, StepId to) const;

 private:
  const Job& Find(const std::string& job_id) const;
  std::string Write(const Job* only, size_t room_bytes) const;

  const Run& run_;
  const ExportOptions options_;
  const Grouping lines_;  // A line keeps its colour at every moment, so its helpers are fixed.
  const Story story_;
};

// Two runs side by side in one self-contained page, within the same bound as WriteHtml()'s.
void WriteDiffHtml(const Run& before, const Run& after, std::vector<PeakChange> changes,
                   const ExportOptions& options, const Sink& sink);

}  // namespace ttmem
