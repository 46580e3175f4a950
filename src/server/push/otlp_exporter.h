// Pushes metrics at an interval, and a span for each job as it ends.
#pragma once

#include "server/push/otlp.h"
#include "server/push/otlp_config.h"
#include "server/push/outbox.h"
#include "server/recording/recorder.h"

namespace ttmem {

class OtlpExporter : public JobObserver {
 public:
  explicit OtlpExporter(const OtlpConfig& config);

  bool MetricsDue() const { return config_.metrics && Now() >= next_push_; }
  // `push` is what MetricsDue() said before the sample was taken, since a sample to be pushed must be
  // complete.
  void OnSample(const Snapshot& snapshot, bool push);
  void OnStarted(const JobEntry& entry) override { Meet(entry.id, entry.identity); }
  void OnFailed(const Job&) override {}  // Failures travel with the span.
  void OnEnded(const Job& job) override;

  void Report(Counters& counters) const;
  void Close();

 private:
  struct Origin {
    std::optional<TraceParent> parent;
    Nanos last_seen = 0;
  };

  void Meet(const std::string& job_id, const Identity& identity);

  const OtlpConfig config_;
  const Nanos started_unix_ = UnixNow();
  Nanos next_push_ = 0;
  std::mutex mutex_;  // Guards the next two, which OnEnded() needs.
  std::string host_;
  std::map<std::string, Origin> origins_;  // By job.
  // Apart, so that a backlog of metrics cannot push out spans.
  Outbox metrics_, spans_;
};

}  // namespace ttmem
