#include "server/recorder.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "server/log.h"

namespace ttmem {
namespace {

// A job that fails in a loop is copied no more often than this, nor for more than this share of the time.
constexpr Nanos kFailurePause = 2 * kSecond;
constexpr Nanos kFailureShare = 20;
constexpr Nanos kRetryPause = 10 * kSecond;
// While the history cannot be written, ended jobs are kept from their ledgers, up to this many.
constexpr ptrdiff_t kMostUnsaved = 256;

}  // namespace

Recorder::Recorder(Monitor& monitor, HistoryOptions options, Nanos keep_ended_ledgers)
    : monitor_(monitor), history_(std::move(options)), keep_ended_ledgers_(keep_ended_ledgers) {}

void Recorder::FollowJobs() {
  const auto unsaved = [](const auto& entry) { return entry.second.ended && !entry.second.saved; };
  const bool crowded = std::count_if(jobs_.begin(), jobs_.end(), unsaved) > kMostUnsaved;
  std::map<std::string, Followed> present;
  for (const JobEntry& entry : monitor_.ledgers().List()) {
    if (auto known = jobs_.extract(entry.id)) {
      present.insert(std::move(known));
    } else if (!catching_up_) {
      for (JobObserver* observer : observers_) observer->OnStarted(entry);
    }
    Followed& followed = present[entry.id];
    try {
      Follow(entry, followed, crowded);
    } catch (const std::exception& error) {
      Log(Level::kWarning, "cannot record a job", {{"job", entry.id}, {"error", error.what()}});
      followed.failure_count = entry.failure_count;
      if (!entry.running) monitor_.ledgers().Forget(entry.id, /*remove_file=*/false);
    }
  }
  jobs_ = std::move(present);
  catching_up_ = false;
}

void Recorder::Follow(const JobEntry& entry, Followed& followed, bool crowded) {
  const bool due = Now() >= followed.next_read;
  if (entry.running) {
    if (due && entry.failure_count != followed.failure_count) Save(entry, followed);
  } else if (followed.ended && due && (followed.saved || crowded)) {
    monitor_.ledgers().Forget(entry.id, /*remove_file=*/followed.saved);
  } else if (!followed.ended || due) {
    Save(entry, followed);
  }
}

void Recorder::Save(const JobEntry& entry, Followed& followed) {
  const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  Job job = monitor_.ledgers().Read(entry.id);
  const bool just_ended = !entry.running && !followed.ended;
  followed.saved = history_.SaveJob(job);
  followed.failure_count = entry.failure_count;
  followed.ended = !entry.running;
  const Nanos pause = std::max(kFailurePause, (ReadClock(CLOCK_THREAD_CPUTIME_ID) - start) * kFailureShare);
  const Nanos stay = followed.saved ? keep_ended_ledgers_ : kRetryPause;
  followed.next_read = Now() + (entry.running ? pause : stay);

  TellFailures(job, followed);
  if (!just_ended || catching_up_) return;
  // A short job can begin and end between two samples.
  history_.RecordPeaks(monitor_.TakeRun({job.id}, Detail::kSummary).snapshot);
  for (JobObserver* observer : observers_) observer->OnEnded(job);
}

void Recorder::TellFailures(Job& job, Followed& followed) {
  const auto last = [](const Failure& failure) { return std::max(failure.time, failure.last_time); };
  std::vector<Failure> all = std::exchange(job.failures, {});
  std::copy_if(all.begin(), all.end(), std::back_inserter(job.failures),
               [&](const Failure& failure) { return last(failure) > followed.told_until; });
  for (const Failure& failure : job.failures)
    followed.told_until = std::max(followed.told_until, last(failure));
  if (!job.failures.empty() && !catching_up_) {
    for (JobObserver* observer : observers_) observer->OnFailed(job);
  }
  job.failures = std::move(all);
}

void Recorder::Flush() {
  monitor_.Poll();
  FollowJobs();
  history_.Flush();
}

}  // namespace ttmem
