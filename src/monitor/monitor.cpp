#include "monitor/monitor.h"

#include <algorithm>
#include <limits>

#include "monitor/merge.h"

namespace ttmem {

Monitor::Monitor(LedgerOptions options)
    : forecaster_(options.follow ? std::optional(Forecaster()) : std::nullopt),
      ledgers_(std::move(options)) {}

void Monitor::Add(std::shared_ptr<Source> source) { sources_.push_back(std::move(source)); }

Nanos Monitor::Poll() { return std::min(ledgers_.Poll(), PollOthers()); }
Nanos Monitor::Glance() { return std::min(ledgers_.Glance(), PollOthers()); }

Nanos Monitor::PollOthers() {
  Nanos soonest = std::numeric_limits<Nanos>::max();
  for (const auto& source : sources_) soonest = std::min(soonest, source->Poll());
  return soonest;
}

Snapshot Monitor::TakeSnapshot(FreeBlocks free_blocks) {
  Poll();
  Observation seen;
  ledgers_.Observe(seen, free_blocks);
  for (const auto& source : sources_) source->Observe(seen);
  Snapshot snapshot = Merge(std::move(seen));
  if (forecaster_) forecaster_->Update(snapshot, ledgers_);
  return snapshot;
}

std::vector<PerKind<Bytes>> Monitor::TakeCrests(const Snapshot& latest) {
  std::vector<PerKind<Swing>> sums(latest.chips.size());
  for (const Process& process : latest.processes) {
    if (process.source != "ledger") continue;
    const std::vector<PerKind<Swing>> swings = ledgers_.TakeSwings(process.job_id);
    for (size_t place = 0; place < std::min(swings.size(), process.chips.size()); ++place) {
      for (const Kind kind : kKinds) sums[process.chips[place].chip][kind].Add(swings[place][kind]);
    }
  }
  std::vector<PerKind<Bytes>> crests(sums.size());
  for (size_t chip = 0; chip < sums.size(); ++chip) {
    for (const Kind kind : kKinds) crests[chip][kind] = sums[chip][kind].high;
  }
  return crests;
}

Run Monitor::TakeRun(const std::vector<std::string>& job_ids, Detail detail) {
  std::vector<Job> jobs;
  jobs.reserve(job_ids.size());
  for (const std::string& id : job_ids) jobs.push_back(ledgers_.Read(id, detail));
  return MakeRun(std::move(jobs));
}

Run MakeRun(std::vector<Job> jobs, std::vector<std::string> unseen) {
  Run run{.unseen = std::move(unseen)};
  Observation seen;
  Nanos last_start = INT64_MIN;
  for (const Job& job : jobs) last_start = std::max(last_start, job.started);
  std::vector<Lifespan> lives;
  std::vector<Site*> sites;
  for (Job& job : jobs) {
    ObserveJob(job, seen);
    // A killed process's last bytes are its own last figures, but those who came after it do not share them.
    lives.push_back({job.started, job.ended_by.value_or(INT64_MAX),
                     job.state == JobState::kRunning || job.as_of >= last_start});
    for (Facts& facts : job.facts) sites.push_back(&facts.site);
  }
  TellFilesApart(sites);
  for (ChipSighting& chip : seen.chips) {
    if (jobs.size() == 1) chip.peaks.reset();  // What strangers held at the time is no part of this run.
  }
  run.snapshot = Merge(std::move(seen), lives);

  // A run is told by its peaks, so its figures are no better than those.
  const auto qualify = [](Footprint& footprint, bool whole) {
    for (Usage& usage : footprint.memory)
      usage.quality = std::max(usage.peak_quality(), whole ? Quality::kExact : Quality::kLossy);
  };
  for (Chip& chip : run.snapshot.chips) qualify(chip.footprint, run.unseen.empty());
  for (Process& process : run.snapshot.processes) {
    for (Holding& holding : process.chips) qualify(holding.footprint, /*whole=*/true);
  }
  if (!jobs.empty()) {
    run.command = jobs.front().identity.command;
    run.snapshot.unix_time = jobs.back().Unix(jobs.back().as_of);
  }
  run.jobs = std::move(jobs);
  return run;
}

}  // namespace ttmem
