#include "server/recording/recorder.h"

#include <utility>

#include "analysis/failures.h"
#include "base/files.h"
#include "base/worker.h"
#include "server/log.h"

namespace ttmem {
namespace {

// A job that fails in a loop is copied no more often than this, nor for more than this share of the time.
constexpr Nanos kFailurePause = 2 * kSecond;
constexpr Nanos kFailureShare = 20;
constexpr Nanos kRetryPause = 10 * kSecond;
constexpr size_t kMostUnnoted = 64;  // Later ones come while the history has stopped, which the status says.

Counter CounterOf(Verdict verdict) { return CounterNamed("failures_" + std::string(Name(verdict))).value(); }
Counter CounterOf(HazardType type) { return CounterNamed("hazards_" + std::string(Name(type))).value(); }

}  // namespace

Recorder::Recorder(Monitor& monitor, EventLoop& loop, HistoryOptions options, Nanos keep_ended_ledgers)
    : monitor_(monitor), loop_(loop), history_(std::move(options)), keep_ended_ledgers_(keep_ended_ledgers) {
  for (int verdict = 0; verdict <= static_cast<int>(Verdict::kOther); ++verdict)
    incidents_[CounterOf(static_cast<Verdict>(verdict))] = 0;
  for (const HazardType type : kHazardTypes) incidents_[CounterOf(type)] = 0;
  monitor_.ledgers().on_end = [this](const std::string& id) {
    const JobEntry entry = *monitor_.ledgers().FindJob(id);
    Save(entry, Meet(entry), /*ended=*/true);
  };
}

Recorder::Followed& Recorder::Meet(const JobEntry& entry) {
  const auto [known, fresh] = jobs_.try_emplace(entry.id);
  if (fresh && catching_up_) {
    known->second.old_news = !entry.running || entry.incidents() > 0;
  } else if (fresh) {
    for (JobObserver* observer : observers_) observer->OnStarted(entry);
  }
  return known->second;
}

void Recorder::FollowJobs() {
  for (const JobEntry& entry : monitor_.ledgers().ListJobs()) {
    Followed& followed = Meet(entry);
    if (followed.saves_under_way > 0 || Now() < followed.next_look) continue;
    if (followed.saved) {
      monitor_.ledgers().Forget(entry.id, /*remove_file=*/true);
    } else if (followed.ended || entry.incidents() != followed.incidents) {
      Save(entry, followed, followed.ended);
    }
  }
  std::erase_if(jobs_, [&](const auto& job) {
    return job.second.saves_under_way == 0 && monitor_.ledgers().FindJob(job.first) == nullptr;
  });
  catching_up_ = false;
}

void Recorder::Save(const JobEntry& entry, Followed& followed, bool ended) {
  const bool quietly = std::exchange(followed.old_news, false);
  const bool just_ended = ended && !std::exchange(followed.ended, true) && !quietly;
  followed.incidents = entry.incidents();
  ++followed.saves_under_way;
  // A short job can begin and end between two samples.
  const auto place = just_ended ? monitor_.Placer() : nullptr;
  loop_.worker().Add([=, this, id = entry.id, read = monitor_.ReadJob(entry.id), told = followed.told] {
    const Nanos start = ReadClock(CLOCK_THREAD_CPUTIME_ID);
    std::optional<bool> saved;
    try {
      Job job = read();
      saved = history_.SaveJob(job);
      if (place) history_.RecordPeaks(place(job));
      job.buffers = std::vector<Buffer>();
      TellFailures(job, *told, quietly);
      TellHazards(job, *told, quietly);
      for (JobObserver* observer : observers_) {
        if (just_ended) observer->OnEnded(job);
      }
    } catch (const std::exception& error) {
      Log(Level::kWarning, "cannot record a job", {{"job", id}, {"error", error.what()}});
    }
    const Nanos pause = std::max(kFailurePause, (ReadClock(CLOCK_THREAD_CPUTIME_ID) - start) * kFailureShare);
    loop_.Post([=, this] {
      Followed& done = jobs_.at(id);
      --done.saves_under_way;
      done.saved = ended && saved == true;
      done.next_look = Now() + (done.saved ? keep_ended_ledgers_ : ended ? kRetryPause : pause);
      if (ended && !saved) monitor_.ledgers().Forget(id, /*remove_file=*/false);
    });
  });
}

void Recorder::TellFailures(Job& job, Told& told, bool quietly) {
  const uint64_t total = FailureCount(job);
  uint64_t unread = total - std::min(total, std::exchange(told.total, total));
  const std::map<Nanos, uint64_t> before = std::exchange(told.repeats, {});
  Counters counted;
  std::vector<Failure> fresh;
  for (const Failure& failure : job.failures) {
    told.repeats[failure.time] = failure.count;
    const uint64_t known = before.contains(failure.time) ? before.at(failure.time) : 0;
    if (quietly || failure.count <= known) continue;
    counted[CounterOf(Explain(job, failure).verdict)] += failure.count - known;
    unread -= std::min(unread, failure.count - known);
    fresh.push_back(failure);
  }
  if (fresh.empty()) return;
  if (unread > 0) counted[Counter::kFailuresUnread] = unread;
  Count(counted);
  job.failures.swap(fresh);
  for (JobObserver* observer : observers_) observer->OnFailed(job);
  job.failures.swap(fresh);
}

void Recorder::TellHazards(Job& job, Told& told, bool quietly) {
  Counters counted;
  for (const HazardType type : kHazardTypes) {
    const uint64_t total = job.hazard_counts[static_cast<size_t>(type)];
    counted[CounterOf(type)] =
        total - std::min(total, std::exchange(told.hazards[static_cast<size_t>(type)], total));
  }
  std::vector<Hazard> fresh = job.hazards;
  std::erase_if(fresh, [&](const Hazard& hazard) { return hazard.last_time <= told.last_hazard; });
  for (const Hazard& hazard : fresh) told.last_hazard = std::max(told.last_hazard, hazard.last_time);
  if (quietly) return;
  Count(counted);
  if (fresh.empty()) return;
  job.hazards.swap(fresh);
  for (JobObserver* observer : observers_) observer->OnHazards(job);
  job.hazards.swap(fresh);
}

void Recorder::Count(const Counters& more) {
  loop_.Post([this, more] {
    for (const auto& [counter, count] : more) incidents_[counter] += count;
  });
}

void Recorder::Record(const Snapshot& snapshot, bool flush) {
  std::vector<ledger::Removed> removed = ledger::TakeRemoved(LedgerFolder());
  for (ledger::Removed& of_user : removed) {
    std::erase_if(of_user.names, [&](const std::string& id) {
      return jobs_.contains(id) && (!jobs_.at(id).ended || jobs_.at(id).saves_under_way > 0);
    });
  }
  loop_.worker().Add([=, this, highs = monitor_.TakeHighs(snapshot)] {
    history_.Record(snapshot, highs);
    unnoted_.insert(unnoted_.end(), removed.begin(), removed.end());
    std::erase_if(unnoted_, [&](const ledger::Removed& of_user) {
      return history_.NoteRemoved(of_user.uid, of_user.names, of_user.unnamed);
    });
    unnoted_.resize(std::min(unnoted_.size(), kMostUnnoted));
    if (flush) history_.Flush();
  });
}

void Recorder::Flush() {
  monitor_.Poll();
  FollowJobs();
  loop_.worker().Add([this] { history_.Flush(); });
}

void Recorder::Report(Snapshot& snapshot) const {
  history_.Report(snapshot);
  snapshot.counters.insert(incidents_.begin(), incidents_.end());
}

}  // namespace ttmem
