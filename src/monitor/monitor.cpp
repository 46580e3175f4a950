#include "monitor/monitor.h"

#include <algorithm>
#include <limits>

#include "base/error.h"
#include "monitor/merge.h"
#include "sources/ledger/pool_sums.h"

namespace ttmem {

Monitor::Monitor(const LedgerOptions& options) : ledgers_(std::make_shared<LedgerSource>(options)) {
  if (options.follow)
    forecaster_.emplace([this](const std::string& id) { return ReadJob(id, Detail::kOutline); },
                        options.worker);
}

void Monitor::Add(std::shared_ptr<Source> source) { sources_.push_back(std::move(source)); }

Nanos Monitor::Poll() {
  Nanos soonest = std::numeric_limits<Nanos>::max();
  for (const auto& source : sources_) soonest = std::min(soonest, source->Poll());
  return soonest;
}

Observation Monitor::ObserveAll(bool free_blocks) {
  Observation seen{.wants_free_blocks = free_blocks};
  for (const auto& source : sources_) source->Observe(seen);
  return seen;
}

Snapshot Monitor::TakeSnapshot(bool free_blocks) {
  Poll();
  Snapshot snapshot = Merge(ObserveAll(free_blocks));
  if (forecaster_) forecaster_->Update(snapshot);
  return snapshot;
}

std::function<Snapshot(const Job&)> Monitor::Placer() {
  return [others = ObserveAll(/*free_blocks=*/false).chips](const Job& job) {
    Observation seen;
    ObserveJob(job, seen);
    seen.chips.insert(seen.chips.end(), others.begin(), others.end());
    return Merge(std::move(seen));
  };
}

std::vector<PerKind<Bytes>> Monitor::TakeHighs(const Snapshot& latest) {
  std::vector<PerKind<Bounds>> sums(latest.chips.size());
  for (const Process& process : latest.processes) {
    const std::vector<PerKind<Bounds>> extremes = ledgers_->TakeExtremes(process.job_id);
    for (size_t place = 0; place < std::min(extremes.size(), process.chips.size()); ++place) {
      PerKind<Bounds>& sum = sums[process.chips[place].chip];
      for (const Kind kind : kKinds) sum[kind] = CertainSum(sum[kind], extremes[place][kind]);
    }
  }
  std::vector<PerKind<Bytes>> highs(sums.size());
  for (size_t chip = 0; chip < sums.size(); ++chip) {
    for (const Kind kind : kKinds) highs[chip][kind] = sums[chip][kind].most;
  }
  return highs;
}

std::vector<JobEntry> Monitor::ListJobs() const {
  std::vector<JobEntry> entries;
  for (const auto& source : sources_) std::ranges::move(source->ListJobs(), std::back_inserter(entries));
  std::ranges::stable_sort(entries, {}, &JobEntry::started_unix);
  return entries;
}

JobReading Monitor::ReadJob(const std::string& id, Detail detail) const {
  for (const auto& source : sources_) {
    if (JobReading read = source->ReadJob(id, detail)) return read;
  }
  return [id]() -> Job { throw Error("there is no job " + id); };
}

Run MakeRun(Job job) {
  std::vector<Job> jobs;
  jobs.push_back(std::move(job));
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
