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

Run MakeRun(std::vector<Job> jobs) {
  Run run;
  Observation seen;
  for (const Job& job : jobs) ObserveJob(job, seen);
  for (ChipSighting& chip : seen.chips) {
    if (jobs.size() == 1) chip.peak_bytes = {};  // What strangers held at the time is no part of this run.
  }
  // A killed process's last bytes are its own last figures, but those who came after it do not share them.
  std::vector<bool> counts(jobs.size(), true);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const auto follows = [&](const Job& other) { return other.started > jobs[i].as_of; };
    counts[i] = jobs[i].state == JobState::kRunning || std::none_of(jobs.begin(), jobs.end(), follows);
  }
  run.snapshot = Merge(std::move(seen), counts);
  if (!jobs.empty()) {
    run.command = jobs.front().identity.command;
    run.snapshot.unix_time = jobs.back().Unix(jobs.back().as_of);
  }
  run.jobs = std::move(jobs);
  return run;
}

}  // namespace ttmem
