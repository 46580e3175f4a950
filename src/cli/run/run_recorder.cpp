#include "cli/run/run_recorder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "codec/codec.h"

namespace ttmem {
namespace {

// Past this the reader waits for the disk. If that makes it miss events, they are counted.
constexpr size_t kMostQueuedEvents = 4'000'000;
// Large jobs are read less often, but never so rarely that a kill loses more than seconds.
constexpr Nanos kRestPerWork = 20, kShortestRest = kSecond, kLongestRest = 2 * kSecond;
// A job in which nothing moves is saved only to tell that it still runs.
constexpr Nanos kIdleRestPerWork = 1000, kShortestIdleRest = 3 * kSecond;

// Shows what changes without an event, such as a pool that opens, or program buffers.
size_t SummaryHash(LedgerSource& ledgers, const std::string& id) {
  Job summary = ledgers.Read(id, Detail::kSummary);
  summary.as_of = 0;
  return std::hash<std::string>{}(Encode(summary));
}

}  // namespace

void RunRecorder::Start() try { writer_.Start(); } catch (const Error& error) {
  problem_ = error.what();
}

void RunRecorder::AddEvents(const std::string& job_id, std::span<const Event> events) {
  jobs_[job_id].stale = true;
  Queue([this, job_id, copy = std::vector(events.begin(), events.end())] { writer_.AddEvents(job_id, copy); },
        events.size());
}

void RunRecorder::AddJob(const Job& job) {
  jobs_[job.id] = {.stale = false, .running = false};
  Queue([this, job] { writer_.SaveJob(job); }, job.buffers.size());
}

void RunRecorder::Checkpoint(LedgerSource& ledgers) {
  const Nanos start = Now();
  if (start < next_checkpoint_ || checkpoint_queued_) return;  // Copies of jobs must not pile up.
  for (const JobEntry& entry : ledgers.List()) {
    try {
      Save(ledgers, entry);
    } catch (const Error&) {
      continue;  // A damaged ledger is reported once, at the end.
    }
  }
  if (jobs_.empty()) return;
  checkpoint_queued_ = true;
  Queue([this] {
    writer_.Commit();
    checkpoint_queued_ = false;
  });
  next_checkpoint_ = Now() + std::clamp((Now() - start) * kRestPerWork, kShortestRest, kLongestRest);
}

void RunRecorder::Save(LedgerSource& ledgers, const JobEntry& entry) {
  Saved& saved = jobs_[entry.id];
  if (!saved.running && !saved.stale) return;
  const Nanos start = Now();
  // While events come, the summary is not worth its reading.
  const size_t hash = saved.stale ? 0 : SummaryHash(ledgers, entry.id);
  if (!saved.stale && entry.running && hash == saved.summary_hash && start < saved.refresh_at) return;
  Queue([this, job = ledgers.Read(entry.id)] { writer_.SaveJob(job); });
  saved = {.stale = false,
           .running = entry.running,
           .summary_hash = hash,
           .refresh_at = start + std::max(kShortestIdleRest, (Now() - start) * kIdleRestPerWork)};
}

void RunRecorder::Finish(const Run& run) {
  Stop();
  if (!problem_.empty()) throw Error(problem_);
  for (const Job& job : run.jobs) writer_.SaveJob(job);
  writer_.Finish(run.exit_status, run.unseen);
}

void RunRecorder::Queue(Task task, size_t events) {
  if (!worker_.joinable()) worker_ = std::thread([this] { Work(); });
  std::unique_lock lock(mutex_);
  stirred_.wait(lock, [&] { return queued_events_ < kMostQueuedEvents || !problem_.empty(); });
  if (!problem_.empty()) return;
  tasks_.push_back(std::move(task));
  queued_events_ += events;
  stirred_.notify_all();
}

void RunRecorder::Work() {
  std::unique_lock lock(mutex_);
  while (problem_.empty()) {
    stirred_.wait(lock, [&] { return !tasks_.empty() || stopping_; });
    if (tasks_.empty()) return;
    const std::vector<Task> tasks = std::exchange(tasks_, {});
    queued_events_ = 0;
    lock.unlock();
    std::string problem;
    try {
      for (const Task& task : tasks) task();
    } catch (const std::exception& error) {
      problem = error.what();
    }
    lock.lock();
    problem_ = problem;
    stirred_.notify_all();
  }
}

void RunRecorder::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stirred_.notify_all();
  if (worker_.joinable()) worker_.join();
}

}  // namespace ttmem
