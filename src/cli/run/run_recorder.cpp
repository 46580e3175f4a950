#include "cli/run/run_recorder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ttmem {
namespace {

// Past this the reader waits for the disk. If that makes it miss events, they are counted.
constexpr size_t kMostQueuedEvents = 4'000'000;
constexpr int kRestPerWork = 20;

}  // namespace

void RunRecorder::AddEvents(const std::string& job_id, std::span<const Event> events) {
  changed_.insert(job_id);
  Queue([this, job_id, copy = std::vector(events.begin(), events.end())] { writer_.AddEvents(job_id, copy); },
        events.size());
}

void RunRecorder::AddJob(const Job& job) {
  Queue([this, job] { writer_.SaveJob(job); }, job.buffers.size());
}

void RunRecorder::Checkpoint(LedgerSource& ledgers) {
  const Nanos start = Now();
  if (changed_.empty() || start < next_checkpoint_) return;
  for (const std::string& id : std::exchange(changed_, {})) {
    try {
      Queue([this, job = ledgers.Read(id)] { writer_.SaveJob(job); });
    } catch (const Error&) {
      continue;  // A damaged ledger is reported once, at the end.
    }
  }
  Queue([this] { writer_.Commit(); });
  next_checkpoint_ = start + std::max(kSecond, (Now() - start) * kRestPerWork);
}

void RunRecorder::Finish(const Run& run) {
  Stop();
  if (!problem_.empty()) throw Error(problem_);
  for (const Job& job : run.jobs) writer_.SaveJob(job);
  writer_.Finish(run.exit_status);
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
