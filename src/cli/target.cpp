#include "cli/target.h"

#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "client/daemon_client.h"
#include "monitor/monitor.h"
#include "store/history.h"
#include "store/run_file.h"

namespace ttmem {
namespace {

std::optional<int32_t> AsPid(const std::string& text) {
  const std::optional<int32_t> pid = ParseNumber<int32_t>(text);
  return pid > 0 ? pid : std::nullopt;
}

Nanos LastFailure(const Job& job) {
  return job.failures.empty() ? 0 : job.Unix(job.failures.back().last_time);
}

std::optional<Job> FromLedgers(const std::string& target, bool with_failure) {
  LedgerSource ledgers({});
  ledgers.Poll();
  if (!with_failure) {
    const std::optional<JobEntry> entry = FindJob(ledgers, target);
    return entry ? std::optional(ledgers.Read(entry->id)) : std::nullopt;
  }
  std::optional<Job> latest;
  for (const JobEntry& entry : ledgers.List()) {
    if (entry.identity.uid != getuid() || entry.failure_count == 0) continue;
    Job job = ledgers.Read(entry.id);
    if (!latest || LastFailure(job) > LastFailure(*latest)) latest = std::move(job);
  }
  return latest;
}

std::optional<Job> FromHistory(const std::string& target, bool with_failure) {
  if (access(HistoryPath().c_str(), R_OK) != 0) return std::nullopt;
  HistoryReader history;
  if (target.empty()) return with_failure ? history.LatestFailedJob(getuid()) : history.LatestJob(getuid());
  const std::optional<int32_t> pid = AsPid(target);
  return pid ? history.JobByPid(*pid) : history.JobById(target);
}

Job LoadJob(const std::string& target, bool with_failure) {
  std::string refusal;
  if (const std::optional<DaemonClient> daemon = DaemonClient::Connect()) {
    try {
      return target.empty() ? daemon->ReadLatestJob(with_failure) : daemon->ReadJob(target);
    } catch (const Error& error) {
      if (RemoteDaemon()) throw;
      refusal = error.what();  // It may watch another folder than ours, so look there too.
    }
  }
  if (std::optional<Job> job = FromLedgers(target, with_failure)) return std::move(*job);
  if (std::optional<Job> job = FromHistory(target, with_failure)) return std::move(*job);
  if (!refusal.empty()) throw Error(refusal);
  if (with_failure) throw Error("no failure of yours is on record");
  if (target.empty()) throw Error("no job of yours is on record; start one with 'ttmem run -- COMMAND'");
  throw Error("no tracked job that you may see is called " + target +
              "; 'ttmem' lists those that are running");
}

}  // namespace

bool IsRunFile(const std::string& target) {
  if (target.empty()) return false;
  return access(target.c_str(), F_OK) == 0 || !(AsPid(target) || target.starts_with("ttmem."));
}

std::optional<JobEntry> FindJob(const LedgerSource& ledgers, const std::string& target) {
  const std::optional<int32_t> pid = AsPid(target);
  std::optional<JobEntry> latest;
  for (const JobEntry& entry : ledgers.List()) {
    const bool named = entry.id == target || (pid && entry.identity.pid == pid);
    if (target.empty() ? entry.identity.uid == getuid() : named) latest = entry;
  }
  return latest;
}

Run LoadTarget(const std::string& target, DefaultTarget fallback) {
  if (IsRunFile(target)) {
    Run run = ReadRunFile(target);
    Run made = MakeRun(std::move(run.jobs), run.unseen);
    run.jobs = std::move(made.jobs);
    run.snapshot = std::move(made.snapshot);
    run.snapshot.host.clear();  // The file may come from anywhere.
    return run;
  }
  std::vector<Job> jobs;
  jobs.push_back(LoadJob(target, target.empty() && fallback == DefaultTarget::kLatestFailure));
  Run run = MakeRun(std::move(jobs));
  if (const std::optional<Endpoint>& remote = RemoteDaemon()) run.snapshot.host = ParseUrl(remote->url).host;
  return run;
}

}  // namespace ttmem
