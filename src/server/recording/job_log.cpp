#include "server/recording/job_log.h"

#include <fmt/core.h>

#include "base/text.h"
#include "server/log.h"

namespace ttmem {
namespace {

std::string Pid(const Identity& identity) { return identity.pid ? std::to_string(*identity.pid) : ""; }

}  // namespace

void JobLog::OnStarted(const JobEntry& entry) {
  Log(Level::kInfo, "job started",
      {{"job", entry.id},
       {"pid", Pid(entry.identity)},
       {"user", entry.identity.user},
       {"command", Shorten(Printable(entry.identity.command), 200)}});
}

void JobLog::OnFailed(const Job& job) {
  const Failure& failure = job.failures.back();
  Log(Level::kWarning, "job ran out of memory",
      {{"job", job.id},
       {"pid", Pid(job.identity)},
       {"kind", std::string(Name(failure.kind))},
       {"count", std::to_string(failure.count)}});
}

void JobLog::OnHazards(const Job& job) {
  const Hazard& hazard = job.hazards.back();
  Log(Level::kWarning, "job has a hazard",
      {{"job", job.id},
       {"pid", Pid(job.identity)},
       {"type", std::string(Name(hazard.type))},
       {"count", std::to_string(hazard.count)}});
}

void JobLog::OnEnded(const Job& job) {
  Log(Level::kInfo, job.state == JobState::kKilled ? "job killed" : "job exited",
      {{"job", job.id}, {"pid", Pid(job.identity)}});
}

void LogEvents(const std::string& job_id, std::span<const Event> events) {
  for (const Event& event : events) {
    Log(Level::kDebug, Name(event.type),
        {{"job", job_id},
         {"pool", std::to_string(event.pool)},
         {"address", fmt::format("{:#x}", event.address)},
         {"bytes_per_bank", std::to_string(event.bytes_per_bank)}});
  }
}

}  // namespace ttmem
