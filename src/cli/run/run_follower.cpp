#include "cli/run/run_follower.h"

#include <sys/resource.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/random_id.h"
#include "family/reasons.h"
#include "family/run_list.h"
#include "monitor/monitor.h"

namespace ttmem {
namespace {

// Helpers such as multiprocessing's resource tracker end by themselves once the command has, which takes them
// longer on a loaded machine.
constexpr Nanos kWaitForIdle = kSecond, kWaitForBusy = 3 * kSecond;

constexpr Nanos kRestPerQuoting = 100;

// Each running process of the job keeps a file of ours open.
void RaiseFileLimit() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace

RunFollower::RunFollower()
    : run_id_(RandomId()), roll_(family::Roll::Create(run_id_, LedgerFolder())), roll_error_(errno) {
  if (inherited_children_) descendants_.DisownPresent();
}

Run RunFollower::Follow(Child& child, RunRecorder* recorder) {
  RaiseFileLimit();
  recorder_ = recorder;
  LedgerSource ledgers({.run_id = run_id_, .follow = true});
  ledgers.on_end = [&](const std::string& id) {
    Keep(ledgers, id);
    ledgers.Forget(id, /*remove_file=*/false);
  };
  if (recorder) ledgers.on_events = [&](auto& id, auto events) { recorder->AddEvents(id, events); };

  while (!child.status()) child.Wait(Look(ledgers), ledgers.fd());
  const Nanos end = Now();
  for (descendants_.Look(); WaitsForSurvivors(Now() - end); descendants_.Look())
    child.Wait(Look(ledgers), ledgers.fd());
  child.StopWatching();  // So that Ctrl-C can end a long report.

  // Whoever is on the roll by now has a ledger by the last look, or has been missed, or still runs.
  const family::Attendance attendance = roll_ ? roll_->Read() : family::Attendance();
  const bool outlived = HasSurvivors();
  Look(ledgers);
  for (const JobEntry& entry : ledgers.ListJobs()) Keep(ledgers, entry.id);

  std::vector<std::string> unseen = Reasons(attendance);
  if (outlived) unseen.push_back(family::SurvivorsReason(descendants_.Living()));
  std::stable_sort(jobs_.begin(), jobs_.end(), [](auto& a, auto& b) { return a.started < b.started; });
  Run run = MakeRun(std::move(jobs_), std::move(unseen));
  run.exit_status = child.status();
  return run;
}

// Returns how long it is until the next.
Nanos RunFollower::Look(LedgerSource& ledgers) {
  const Nanos rest = ledgers.Poll();
  if (recorder_) {
    recorder_->Checkpoint(ledgers);
  } else {
    QuoteSources(ledgers);
  }
  if (Now() >= next_look_) {
    descendants_.Look();
    next_look_ = Now() + family::Descendants::kInterval;
  }
  return std::clamp<Nanos>(next_look_ - Now(), 0, rest);
}

// A line is quoted only if its file has not changed, and people edit while their jobs run.
void RunFollower::QuoteSources(const LedgerSource& ledgers) {
  if (quoting_.valid() && !IsReady(quoting_)) return;
  if (quoting_.valid()) next_quoting_ = quoting_.get();
  if (Now() < next_quoting_ || std::exchange(quoted_activity_, ledgers.activity()) == ledgers.activity())
    return;
  std::vector<JobReading> readings;
  for (const JobEntry& entry : ledgers.ListJobs())
    readings.push_back(ledgers.ReadJob(entry.id, Detail::kOutline));
  quoting_ = Submit(&worker_, [readings] {
    const Nanos start = Now();
    ForEachReadable(readings, [](const Job&) {});
    return Now() + std::max(kSecond, (Now() - start) * kRestPerQuoting);
  });
}

void RunFollower::Keep(LedgerSource& ledgers, const std::string& job_id) {
  try {
    jobs_.push_back(ledgers.Read(job_id));
  } catch (const Error&) {
    ++damaged_;
    return;
  }
  if (recorder_) recorder_->AddJob(jobs_.back());
}

// Each of the job's orphans is our child, so the kernel knows, unless we have other children too.
bool RunFollower::HasSurvivors() const {
  if (roll_ && roll_->Read().present > 0) return true;  // It may have been started for the job by another.
  return inherited_children_ ? !descendants_.Living().empty() : HasChildren();
}

bool RunFollower::WaitsForSurvivors(Nanos waited) const {
  const std::vector<family::Descendant> living = descendants_.Living();
  const bool busy = std::any_of(living.begin(), living.end(), [](auto& each) { return each.busy; });
  return HasSurvivors() && waited < (busy ? kWaitForBusy : kWaitForIdle);
}

std::vector<std::string> RunFollower::Reasons(const family::Attendance& attendance) {
  uint64_t found = damaged_;
  std::set<std::optional<int32_t>> tracked;
  for (const Job& job : jobs_) {
    found += family::TieTo(run_id_, job.run_id) == family::Tie::kEntered ? 1 : 0;
    tracked.insert(job.identity.pid);
  }
  std::vector<std::string> reasons =
      roll_ ? family::AbsenceReasons(attendance, found) : std::vector{family::NoRollReason(roll_error_)};
  if (damaged_ > 0) reasons.push_back(family::UnreadableLedgerReason(damaged_));

  // A process may have made its ledger after the last look at it, or where we could not look.
  std::vector<family::Descendant> doubtful = descendants_.TakeDoubtful();
  const bool has_ranks =
      std::ranges::any_of(jobs_, [](const Job& job) { return job.identity.rank.has_value(); });
  std::erase_if(doubtful, [&](const family::Descendant& each) {
    if (each.doubt == family::Doubt::kLauncher) return has_ranks;  // They tell which others there are.
    return each.doubt != family::Doubt::kNoTracker && tracked.contains(each.pid);
  });
  for (std::string& reason : family::DoubtReasons(doubtful)) reasons.push_back(std::move(reason));
  return reasons;
}

}  // namespace ttmem
