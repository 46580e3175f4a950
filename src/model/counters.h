// Everything that is counted beside the figures. Consumers go by the class, never by the name.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

namespace ttmem {

enum class CounterClass : uint8_t {
  kMissing,   // Missing from the figures of the jobs that run now, so it falls when they end.
  kLoss,      // Lost or gone wrong since the daemon started.
  kRefusal,   // Turned away since then.
  kActivity,  // Healthy work since then.
  kFailure,   // Requests for memory that the runtime refused. The name ends in the verdict.
  kHazard,    // Buffers whose addresses had a second owner. The name ends in the type.
};
std::string_view Name(CounterClass type);

// X(enumerator, name, class, help). The names are public.
// clang-format off
#define TTMEM_COUNTERS(X) \
  X(kEventsUnrecorded, "events_unrecorded", kMissing, "Events that found no room in a ledger.") \
  X(kEventsMissed, "events_missed", kMissing, "Events that were overwritten before they were read.") \
  X(kUnknownFrees, "unknown_frees", kMissing, "Frees that named no live buffer.") \
  X(kLedgersSkipped, "ledgers_skipped", kMissing, "Files that could not be opened as ledgers.") \
  X(kLedgersDamaged, "ledgers_damaged", kMissing, "Ledgers that were found damaged.") \
  X(kCounterFilesNotUnderstood, "counter_files_not_understood", kMissing, "Counter files of an unknown layout.") \
  X(kAllocatorReadsFailed, "allocator_reads_failed", kLoss, "Reads of a job's allocator that gave no figures.") \
  X(kHistoryLostSamples, "history_lost_samples", kLoss, "Samples that could not be written.") \
  X(kHistoryLostJobs, "history_lost_jobs", kLoss, "Failed attempts to write a job.") \
  X(kHistoryEvictedJobs, "history_evicted_jobs", kLoss, "Jobs that were removed to make room.") \
  X(kHistoryUnrecordedJobs, "history_unrecorded_jobs", kLoss, "Jobs whose ledgers went before they were saved.") \
  X(kLegacyFrames, "legacy_frames", kActivity, "Frames that legacy clients sent.") \
  X(kLegacyCachedReplies, "legacy_cached_replies", kActivity, "Legacy queries answered from a recent snapshot.") \
  X(kLegacyUnknownFrees, "legacy_unknown_frees", kLoss, "Legacy frees that named no live buffer.") \
  X(kLegacyDroppedReports, "legacy_dropped_reports", kLoss, "Legacy reports that could not be kept.") \
  X(kLegacyMalformedStreams, "legacy_malformed_streams", kRefusal, "Legacy connections closed for bad frames.") \
  X(kLegacyTruncatedFrames, "legacy_truncated_frames", kLoss, "Legacy frames that were cut short.") \
  X(kLegacyRefusedConnections, "legacy_refused_connections", kRefusal, "Legacy connections past the limit.") \
  X(kLegacySlowReaders, "legacy_slow_readers", kRefusal, "Legacy clients that did not read their replies.") \
  X(kHttpBadRequests, "http_bad_requests", kRefusal, "Requests that were malformed.") \
  X(kHttpDenied, "http_denied", kRefusal, "Requests without the right to their answer.") \
  X(kHttpRateLimited, "http_rate_limited", kRefusal, "Requests past the rate limit.") \
  X(kHttpSlowReaders, "http_slow_readers", kRefusal, "Clients that did not read their answers.") \
  X(kHttpTlsFailures, "http_tls_failures", kRefusal, "TLS handshakes that failed.") \
  X(kHttpConnectionsEvicted, "http_connections_evicted", kRefusal, "Idle connections closed to make room.") \
  X(kHttpConnectionsRefused, "http_connections_refused", kRefusal, "Connections past the limit.") \
  X(kHttpAcceptFailures, "http_accept_failures", kLoss, "Connections that could not be accepted.") \
  X(kHttpErrors, "http_errors", kLoss, "Requests that ended in an error of the daemon's.") \
  X(kAlertsFired, "alerts_fired", kActivity, "Alerts that fired.") \
  X(kAlertsDelivered, "alerts_delivered", kActivity, "Alert messages that were delivered.") \
  X(kAlertsAttemptsFailed, "alerts_attempts_failed", kLoss, "Attempts to deliver an alert that failed.") \
  X(kAlertsDropped, "alerts_dropped", kLoss, "Alert messages that were given up.") \
  X(kOtlpMetricsDelivered, "otlp_metrics_delivered", kActivity, "Batches of metrics that were delivered.") \
  X(kOtlpMetricsAttemptsFailed, "otlp_metrics_attempts_failed", kLoss, "Attempts to push metrics that failed.") \
  X(kOtlpMetricsDropped, "otlp_metrics_dropped", kLoss, "Batches of metrics that were given up.") \
  X(kOtlpTracesDelivered, "otlp_traces_delivered", kActivity, "Spans that were delivered.") \
  X(kOtlpTracesAttemptsFailed, "otlp_traces_attempts_failed", kLoss, "Attempts to push a span that failed.") \
  X(kOtlpTracesDropped, "otlp_traces_dropped", kLoss, "Spans that were given up.") \
  X(kFailuresTooLarge, "failures_too_large", kFailure, "Requests larger than the empty pool.") \
  X(kFailuresFull, "failures_full", kFailure, "Requests larger than what was free.") \
  X(kFailuresFragmented, "failures_fragmented", kFailure, "Requests larger than any hole.") \
  X(kFailuresL1Clash, "failures_l1_clash", kFailure, "Programs whose buffers reached a live L1 buffer.") \
  X(kFailuresProgramTooLarge, "failures_program_too_large", kFailure, "Programs whose buffers were larger than L1.") \
  X(kFailuresTraceRegion, "failures_trace_region", kFailure, "Traces larger than the trace region.") \
  X(kFailuresTraceOverlap, "failures_trace_overlap", kFailure, "Traces stored in memory that their capture used.") \
  X(kFailuresL1Refused, "failures_l1_refused", kFailure, "Ops that found too little free L1 for themselves.") \
  X(kFailuresOther, "failures_other", kFailure, "Failures whose figures do not show the cause.") \
  X(kFailuresUnread, "failures_unread", kFailure, "Failures that newer ones pushed out before they were read.") \
  X(kHazardsTraceOverwrite, "hazards_trace_overwrite", kHazard, "Live buffers that a replay wrote over.") \
  X(kHazardsMeshOverlap, "hazards_mesh_overlap", kHazard, "Buffers at addresses that another mesh held.")
// clang-format on

#define TTMEM_ENUMERATE(enumerator, ...) enumerator,
enum class Counter : uint8_t { TTMEM_COUNTERS(TTMEM_ENUMERATE) };
#undef TTMEM_ENUMERATE

struct CounterType {
  std::string_view name;
  CounterClass counter_class;
  std::string_view help;
};
const CounterType& TypeOf(Counter counter);
// None if this release has no such counter.
std::optional<Counter> CounterNamed(std::string_view name);

using Counters = std::map<Counter, uint64_t>;

}  // namespace ttmem
