#include "server/push/otlp_exporter.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

namespace ttmem {
namespace {

// The end of a job whose ledger is damaged is never told.
constexpr Nanos kForgetAfter = 60 * kSecond;

std::optional<TraceParent> ReadTraceParent(const Identity& identity) {
  if (!identity.pid) return std::nullopt;
  const std::string path = fmt::format("/proc/{}/environ", *identity.pid);
  // A ledger can claim any pid, and must not get into another user's trace by that.
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || file.st_uid != identity.uid) return std::nullopt;
  const std::string environment = ReadFile(path, size_t{2} << 20).value_or("");
  constexpr std::string_view kPrefix = "TRACEPARENT=";
  for (const std::string_view variable : Split(environment, '\0')) {
    if (variable.starts_with(kPrefix)) return ParseTraceParent(variable.substr(kPrefix.size()));
  }
  return std::nullopt;
}

Outbox OpenOutbox(const OtlpConfig& config, const std::string& signal, Counter delivered, Counter failed,
                  Counter dropped) {
  return {{delivered, failed, dropped, "otlp " + signal, config.queue, config.timeout},
          [endpoint = config.endpoint, path = "/v1/" + signal](const Attempt& attempt) {
            return CallCollector(endpoint, path, attempt);
          }};
}

}  // namespace

OtlpExporter::OtlpExporter(const OtlpConfig& config)
    : config_(config),
      metrics_(OpenOutbox(config, "metrics", Counter::kOtlpMetricsDelivered,
                          Counter::kOtlpMetricsAttemptsFailed, Counter::kOtlpMetricsDropped)),
      spans_(OpenOutbox(config, "traces", Counter::kOtlpTracesDelivered, Counter::kOtlpTracesAttemptsFailed,
                        Counter::kOtlpTracesDropped)) {}

// The environment goes with the process, so it is read at first sight.
void OtlpExporter::Meet(const std::string& job_id, const Identity& identity) {
  if (!config_.traces || job_id.empty()) return;
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = origins_.try_emplace(job_id);
  if (is_new) entry->second.parent = ReadTraceParent(identity);
  entry->second.last_seen = Now();
}

void OtlpExporter::OnSample(const Snapshot& snapshot, bool push) {
  for (const Process& process : snapshot.processes) Meet(process.job_id, process.identity);
  const Nanos now = Now();
  std::unique_lock lock(mutex_);
  host_ = snapshot.host;
  std::erase_if(origins_, [&](const auto& entry) { return now - entry.second.last_seen > kForgetAfter; });
  lock.unlock();
  if (!push) return;
  next_push_ = now + config_.interval - kSecond / 2;  // The nearest sample, of one each second.
  metrics_.Send(OtlpMetrics(snapshot, started_unix_));
}

void OtlpExporter::OnEnded(const Job& job) {
  std::unique_lock lock(mutex_);
  const auto origin = origins_.extract(job.id);
  const std::string host = host_;
  lock.unlock();
  const std::optional<TraceParent> parent = origin ? origin.mapped().parent : std::nullopt;
  if (config_.traces && (!parent || parent->sampled)) spans_.Send(OtlpSpan(job, parent, host));
}

void OtlpExporter::Report(Counters& counters) const {
  metrics_.Report(counters);
  spans_.Report(counters);
}

void OtlpExporter::Close() {
  metrics_.Close();
  spans_.Close();
}

}  // namespace ttmem
