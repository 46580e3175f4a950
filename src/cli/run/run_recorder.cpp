#include "cli/run/run_recorder.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ttmem {
namespace {

// Past this the reader waits for the disk. If that makes it miss events, they are counted.
constexpr size_t kMostQueuedEvents = 4'000'000;
// Large jobs are read less often, but never so rarely that a kill loses more than seconds.
constexpr Nanos kRestPerWork = 20, kShortestRest = kSecond, kLongestRest = 2 * kSecond;
// A job in which nothing moves is saved only to tell that it still runs.
constexpr Nanos kIdleRestPerWork = 1000, kShortestIdleRest = 3 * kSecond;

}  // namespace

void RunRecorder::Start() try { writer_.Start(); } catch (const Error& error) {
  problem_ = error.what();
}

void RunRecorder::AddEvents(const std::string& job_id, std::span<const Event> events) {
  Queue([this, job_id, copy = std::vector(events.begin(), events.end())] { writer_.AddEvents(job_id, copy); },
        events.size());
}

void RunRecorder::AddJob(const Job& job) {
  Queue([this, job] { writer_.SaveJob(job); }, job.buffers.size());
}

void RunRecorder::Checkpoint(const LedgerSource& ledgers) {
  if (Now() < (ledgers.activity() != saved_activity_ ? next_checkpoint_ : next_idle_checkpoint_)) return;
  saved_activity_ = ledgers.activity();
  next_checkpoint_ = next_idle_checkpoint_ = INT64_MAX;
  std::vector<JobReading> readings;
  for (const JobEntry& entry : ledgers.ListJobs())
    readings.push_back(ledgers.ReadJob(entry.id, Detail::kFull));
  Queue([this, readings] {
    const Nanos start = Now();
    ForEachReadable(readings, [&](const Job& job) { writer_.SaveJob(job); });
    writer_.Commit();
    const Nanos end = Now();
    next_checkpoint_ = end + std::clamp((end - start) * kRestPerWork, kShortestRest, kLongestRest);
    next_idle_checkpoint_ = end + std::max(kShortestIdleRest, (end - start) * kIdleRestPerWork);
  });
}

void RunRecorder::Finish(Run& run) {
  worker_.Drain();
  if (!problem_.empty()) throw Error(problem_);
  writer_.Finish(run.exit_status, run.unseen);
  // Another file may have taken its name.
  if (access(path_.c_str(), R_OK) != 0) return;
  const Run saved = ReadRunFile(path_);
  if (std::ranges::equal(saved.jobs, run.jobs, {}, &Job::id, &Job::id)) run.read_events = saved.read_events;
}

void RunRecorder::Queue(std::function<void()> task, size_t weight) {
  if (queued_weight_ > kMostQueuedEvents) worker_.Drain();
  queued_weight_ += weight;
  worker_.Add([this, task = std::move(task), weight] {
    try {
      if (problem_.empty()) task();
    } catch (const std::exception& error) {
      problem_ = error.what();
    }
    queued_weight_ -= weight;
  });
}

}  // namespace ttmem
