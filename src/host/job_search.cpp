#include "host/job_search.h"

#include <fmt/core.h>
#include <unistd.h>

#include <set>

#include "analysis/failures.h"
#include "analysis/past.h"
#include "base/numbers.h"
#include "base/text.h"
#include "sources/identity/identity.h"

namespace ttmem {
namespace {

using Which = JobQuery::Which;

constexpr Nanos kRecent = 3600 * kSecond;
constexpr uint32_t kRecentFailures = 20;

std::vector<JobReading> ReadingsOf(const Monitor& monitor,
                                   const std::function<bool(const JobEntry&)>& wanted) {
  std::vector<JobReading> readings;
  for (const JobEntry& entry : monitor.ListJobs()) {
    if (wanted(entry)) readings.push_back(monitor.ReadJob(entry.id));
  }
  return readings;
}

// The ledgers must stay within reach while the history is missing or broken, of which its writer warns.
template <typename Ask>
auto AskHistory(const Ask& ask) -> decltype(ask(std::declval<HistoryReader&>())) {
  try {
    HistoryReader history;
    return ask(history);
  } catch (const Error&) {
    return {};
  }
}

std::vector<Job> Only(Job job) {
  std::vector<Job> jobs;
  jobs.push_back(std::move(job));
  return jobs;
}

// `live` is what is known of a process that has that name now.
std::string NotFound(const std::string& name, const AllocatorSource::Answer& live) {
  const std::optional<int32_t> pid = ParseNumber<int32_t>(name);
  const std::string missing = (pid ? "no tracked job has had pid " : "there is no job ") + Printable(name);
  if (!pid || (live.problem.empty() && !StartTicks(*pid)))
    return missing + ", as far as you may see; 'ttmem' lists those that run, and 'ttmem run' tracks one";
  return fmt::format("{}{}; 'ttmem attach {}' loads the tracker into a running job", missing,
                     live.problem.empty() ? "" : ", and its allocator cannot be read: " + live.problem, *pid);
}

Later<std::vector<Job>> Named(const Monitor& monitor, std::shared_ptr<const AllocatorSource> allocators,
                              const Viewer& viewer, const std::string& name) {
  const std::optional<int32_t> pid = ParseNumber<int32_t>(name);
  std::optional<JobEntry> best;
  for (const JobEntry& entry : monitor.ListJobs()) {
    const bool matches = entry.id == name || (pid && entry.identity.pid == pid);
    if (matches && (!best || entry.running >= best->running)) best = entry;
  }
  if (best && best->running) {
    viewer.Require(best->identity);
    allocators.reset();
  }
  return [=, read = best ? monitor.ReadJob(best->id) : nullptr] {
    // A process that runs tt-metal now comes before an ended job that had its pid.
    AllocatorSource::Answer live;
    std::optional<Refusal> denied;
    try {
      if (allocators) live = allocators->Read(name, [&](const Identity& owner) { viewer.Require(owner); });
    } catch (const Refusal& refusal) {
      denied = refusal;
    }
    if (live.job) return Only(std::move(*live.job));
    std::string problem = NotFound(name, live);
    if (live.has_runtime) throw Refusal(Refusal::Why::kNotFound, problem);

    if (best) viewer.Require(best->identity);
    try {
      if (read) return Only(read());
    } catch (const Error& error) {
      problem = error.what();  // Its ledger may have been pruned since.
    }
    std::optional<Job> past = AskHistory([&](HistoryReader& history) {
      return pid && !best ? history.JobByPid(*pid) : history.JobById(best ? best->id : name);
    });
    if (!past) throw denied.value_or(Refusal(Refusal::Why::kNotFound, problem));
    viewer.Require(past->identity);
    return Only(std::move(*past));
  };
}

Later<std::vector<Job>> Latest(const Monitor& monitor, const Viewer& viewer, bool failed) {
  std::vector<JobReading> readings = ReadingsOf(monitor, [&](const JobEntry& entry) {
    return (!viewer.uid || entry.identity.uid == viewer.uid) && (!failed || entry.failure_count > 0);
  });
  return [=] {
    const auto moment = [&](const Job& job) {
      Nanos last = job.started;
      for (const Failure& failure : job.failures) last = std::max(last, failed ? LatestTime(failure) : last);
      return job.Unix(last);
    };
    std::optional<Job> latest;
    const auto offer = [&](Job job) {
      if (!latest || (job.id != latest->id && moment(job) > moment(*latest))) latest = std::move(job);
    };
    for (auto read = readings.rbegin(); read != readings.rend() && (failed || !latest); ++read)
      ForEachReadable({*read}, offer);
    std::optional<Job> past = AskHistory([&](HistoryReader& history) {
      return failed ? history.LatestFailedJob(viewer.uid) : history.LatestJob(viewer.uid);
    });
    if (past) offer(std::move(*past));
    if (latest) return Only(std::move(*latest));
    throw Refusal(Refusal::Why::kNotFound,
                  failed ? "no failure of yours is on record; a job records them once it has the tracker, "
                           "from 'ttmem run' or 'ttmem attach PID'"
                         : "no job of yours is on record; start one with 'ttmem run -- COMMAND', or add the "
                           "tracker to a running one with 'ttmem attach PID'");
  };
}

Later<std::vector<Job>> Several(const Monitor& monitor, const Viewer& viewer, bool failed) {
  const std::vector<JobReading> readings = ReadingsOf(monitor, [&](const JobEntry& entry) {
    return viewer.MaySee(entry.identity) && (failed ? entry.failure_count > 0 : entry.running);
  });
  return [=] {
    std::vector<Job> jobs;
    std::set<std::string> seen;
    const auto add = [&](Job job) {
      if (!seen.insert(job.id).second || !viewer.MaySee(job.identity)) return;
      if (failed) job.buffers = std::vector<Buffer>();  // Many jobs' would not fit in memory together.
      jobs.push_back(std::move(job));
    };
    ForEachReadable(readings, add);
    if (!failed) return jobs;
    const HistoryQuery recent{.period = kRecent,
                              .failures_of = viewer.sees_all ? std::nullopt : viewer.uid,
                              .limit = kRecentFailures};
    for (const PastFailure& failure :
         AskHistory([&](HistoryReader& history) { return history.Query(recent).failures; })) {
      if (seen.contains(failure.job_id)) continue;
      std::optional<Job> past =
          AskHistory([&](HistoryReader& history) { return history.JobById(failure.job_id); });
      if (past) add(std::move(*past));
    }
    return jobs;
  };
}

}  // namespace

Later<std::vector<Job>> SearchJobs(const Monitor& monitor, std::shared_ptr<const AllocatorSource> allocators,
                                   const Viewer& viewer, const JobQuery& query) {
  if (query.which == Which::kNamed) return Named(monitor, std::move(allocators), viewer, query.name);
  if (query.which <= Which::kLatestFailed)
    return Latest(monitor, viewer, query.which == Which::kLatestFailed);
  return Several(monitor, viewer, query.which == Which::kRecentlyFailed);
}

Later<Past> SearchPast(const Monitor* unrecorded, const Viewer& viewer, HistoryQuery query) {
  std::vector<JobReading> readings;
  if (unrecorded != nullptr)
    readings = ReadingsOf(*unrecorded,
                          [](const JobEntry& entry) { return !entry.running || entry.failure_count > 0; });
  if (!viewer.sees_all) query.failures_of = viewer.uid;
  return [=, alone = unrecorded != nullptr] {
    Past past{.since_unix = query.until_unix - query.period, .until_unix = query.until_unix};
    if (alone && access(HistoryPath().c_str(), F_OK) != 0 && errno == ENOENT) {
      past.notices.push_back("there is no history in " + HistoryPath() + " yet; 'ttmem daemon' records it");
    } else {
      past = HistoryReader().Query(query);
    }
    ForEachReadable(readings, [&](const Job& job) { AddToPast(past, job, query.limit); });
    std::erase_if(past.failures,
                  [&](const PastFailure& failure) { return !viewer.MaySee(failure.identity); });
    past.more_failures = past.more_failures && (viewer.sees_all || viewer.uid);
    for (PastJob& job : past.jobs) job.identity = viewer.Shown(std::move(job.identity));
    return past;
  };
}

}  // namespace ttmem
