#include "server/job_finder.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/text.h"
#include "server/log.h"
#include "store/history.h"

namespace ttmem {
namespace {

constexpr Nanos kRecent = 3600 * kSecond;
constexpr uint32_t kRecentFailures = 20;

std::optional<int32_t> AsPid(const std::string& text) {
  int32_t pid = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), pid);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(pid) : std::nullopt;
}

// The ledgers must stay within reach while the history is broken, of which its writer already warns.
template <typename Ask>
void AskHistory(const Ask& ask) {
  try {
    HistoryReader history;
    ask(history);
  } catch (const Error& error) {
    Log(Level::kDebug, "cannot read the history", {{"error", error.what()}});
  }
}

Nanos LastFailureUnix(const Job& job) {
  Nanos last = job.started;
  for (const Failure& failure : job.failures) last = std::max({last, failure.time, failure.last_time});
  return job.Unix(last);
}

}  // namespace

std::vector<JobEntry> JobFinder::List() {
  monitor_.Poll();
  return monitor_.ledgers().List();
}

std::vector<Job> JobFinder::ReadAll(const std::function<bool(const JobEntry&)>& wanted) {
  std::vector<Job> jobs;
  for (const JobEntry& entry : List()) {
    if (!wanted(entry)) continue;
    try {
      jobs.push_back(monitor_.ledgers().Read(entry.id));
    } catch (const Error& error) {  // One damaged ledger must not hide the others. The status counts it.
      Log(Level::kDebug, "cannot read a ledger", {{"job", entry.id}, {"error", error.what()}});
    }
  }
  return jobs;
}

Job JobFinder::Find(const Viewer& viewer, const std::string& pid_or_id) {
  viewer.RequireKnown();
  const std::optional<int32_t> pid = AsPid(pid_or_id);
  const std::vector<JobEntry> entries = List();
  const JobEntry* best = nullptr;
  for (const JobEntry& entry : entries) {
    const bool matches = entry.id == pid_or_id || (pid && entry.identity.pid == pid);
    if (matches && (best == nullptr || entry.running >= best->running)) best = &entry;
  }
  if (best != nullptr) {
    viewer.Require(best->identity);
    return monitor_.ledgers().Read(best->id);
  }
  std::optional<Job> past;
  AskHistory(
      [&](HistoryReader& history) { past = pid ? history.JobByPid(*pid) : history.JobById(pid_or_id); });
  if (!past) {
    throw HttpError(404, (pid ? "no tracked job has had pid " : "there is no job ") + Printable(pid_or_id) +
                             "; 'ttmem run' tracks a job");
  }
  viewer.Require(past->identity);
  return std::move(*past);
}

Job JobFinder::Latest(const Viewer& viewer, bool with_failure) {
  viewer.RequireKnown();
  const auto own = [&](const JobEntry& entry) { return !viewer.uid || entry.identity.uid == viewer.uid; };
  std::vector<Job> jobs;
  if (with_failure) {
    jobs = ReadAll([&](const JobEntry& entry) { return own(entry) && entry.failure_count > 0; });
  } else {
    const std::vector<JobEntry> entries = List();
    const auto last = std::find_if(entries.rbegin(), entries.rend(), own);
    if (last != entries.rend()) jobs.push_back(monitor_.ledgers().Read(last->id));
  }
  AskHistory([&](HistoryReader& history) {
    std::optional<Job> past =
        with_failure ? history.LatestFailedJob(viewer.uid) : history.LatestJob(viewer.uid);
    const auto same = [&](const Job& job) { return job.id == past->id; };
    if (past && std::none_of(jobs.begin(), jobs.end(), same)) jobs.push_back(std::move(*past));
  });
  if (jobs.empty()) {
    throw HttpError(404, with_failure ? "no job of yours has run out of memory"
                                      : "no job of yours has been tracked; 'ttmem run' tracks one");
  }
  const auto moment = [&](const Job& job) { return with_failure ? LastFailureUnix(job) : job.started_unix; };
  return std::move(*std::max_element(jobs.begin(), jobs.end(),
                                     [&](const Job& a, const Job& b) { return moment(a) < moment(b); }));
}

std::vector<Job> JobFinder::Running(const Viewer& viewer) {
  viewer.RequireKnown();
  return ReadAll([&](const JobEntry& entry) { return entry.running && viewer.MaySee(entry.identity); });
}

std::vector<Job> JobFinder::RecentlyFailed(const Viewer& viewer) {
  viewer.RequireKnown();
  std::vector<Job> jobs = ReadAll(
      [&](const JobEntry& entry) { return entry.failure_count > 0 && viewer.MaySee(entry.identity); });
  std::set<std::string> seen;
  for (const Job& job : jobs) seen.insert(job.id);
  AskHistory([&](HistoryReader& history) {
    HistoryQuery query{.period = kRecent, .limit = kRecentFailures};
    if (!viewer.sees_all) query.failures_of = viewer.uid;
    for (const PastFailure& failure : history.Query(query).failures) {
      if (!seen.insert(failure.job_id).second) continue;
      std::optional<Job> job = history.JobById(failure.job_id);
      if (job && viewer.MaySee(job->identity)) jobs.push_back(std::move(*job));
    }
  });
  return jobs;
}

}  // namespace ttmem
