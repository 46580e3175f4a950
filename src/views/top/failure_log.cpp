#include "views/top/failure_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/failures.h"
#include "base/error.h"
#include "model/process_kind.h"
#include "views/explain/text.h"

namespace ttmem::top {
namespace {

constexpr size_t kKeptJobs = 16;

// A job counts its chips from 0, whichever of the screen's they are.
void NumberAsTheHostDoes(Job& job, const Snapshot& snapshot) {
  for (JobChip& chip : job.chips) {
    const auto shown = std::ranges::find(snapshot.chips, ChipKey(job.id, chip), &Chip::key);
    if (shown != snapshot.chips.end()) chip.logical_id = shown->index;
  }
}

}  // namespace

void FailureLog::Update(const Snapshot& snapshot, const JobReader& read, int width) {
  std::map<std::string, uint64_t> live;
  for (const Process& process : snapshot.processes) {
    if (!IsTracked(process)) continue;
    const uint64_t count = live[process.job_id] = process.failure_count + process.hazard_count.value_or(0);
    if (count != counts_[process.job_id]) Read(process.job_id, snapshot, read, width);
  }
  for (const auto& [job_id, count] : counts_) {
    if (!live.contains(job_id)) Read(job_id, snapshot, read, width);
  }
  counts_ = std::move(live);
}

void FailureLog::Read(const std::string& job_id, const Snapshot& snapshot, const JobReader& read, int width) {
  Run run;
  try {
    run.jobs.push_back(read(job_id));
  } catch (const Error&) {
    return;  // Another user's. The list of processes still counts its failures.
  }
  Job& job = run.jobs.front();
  NumberAsTheHostDoes(job, snapshot);
  uint64_t count = Sum(job.hazard_counts);
  for (const Failure& failure : job.failures) count += failure.count;
  const auto known = std::find_if(entries_.begin(), entries_.end(),
                                  [&](const Entry& entry) { return entry.job_id == job_id; });
  if (count == (known != entries_.end() ? known->count : 0)) return;

  if (known != entries_.end()) entries_.erase(known);
  entries_.push_front({job_id, WhyText(run, {.width = static_cast<size_t>(width)}), count});
  if (entries_.size() > kKeptJobs) entries_.pop_back();
  const auto tell = [&](const char* sort, Kind kind, std::string_view name, FactsId facts) {
    news_ = fmt::format("{} (f explains): {} {}{} at {}", sort, Title(kind), name,
                        job.identity.pid ? fmt::format(" in {}", *job.identity.pid) : "",
                        SiteName(job.SiteOf(facts)));
  };
  const auto failure = std::ranges::max_element(job.failures, {}, &Failure::last_time);
  const auto hazard = std::ranges::max_element(job.hazards, {}, &Hazard::last_time);
  if (hazard != job.hazards.end() && (job.failures.empty() || hazard->last_time > failure->last_time)) {
    tell("Hazard", job.pools[hazard->buffer.pool].kind, Name(hazard->type), hazard->buffer.facts);
  } else if (failure != job.failures.end()) {
    tell("Failure", failure->kind, Name(Explain(job, *failure).verdict), failure->facts);
  }
}

std::string FailureLog::Text() const {
  std::string text;
  for (const Entry& entry : entries_) text += entry.text + "\n";
  return entries_.empty() ? "No failure has been seen." : text;
}

}  // namespace ttmem::top
