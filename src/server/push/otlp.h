// The bodies of OTLP requests. docs/opentelemetry.md lists their names and attributes.
#pragma once

#include "model/job.h"
#include "model/snapshot.h"

namespace ttmem {

// The ids are raw bytes: 16 and 8.
struct TraceParent {
  std::string trace_id, span_id;
  bool sampled = true;
};
// None unless it is a valid W3C traceparent.
std::optional<TraceParent> ParseTraceParent(std::string_view text);

// An ExportMetricsServiceRequest. Its counters run from `started_unix`.
std::string OtlpMetrics(const Snapshot& snapshot, Nanos started_unix);
// An ExportTraceServiceRequest with one span, for a job that has ended.
std::string OtlpSpan(const Job& job, const std::optional<TraceParent>& parent, const std::string& host);
// What a collector's answer says that it rejected; empty if nothing.
std::string OtlpRejection(std::string_view answer);
// The message of the google.rpc.Status with which a collector refuses a request; empty if it has none.
std::string OtlpRefusal(std::string_view answer);

}  // namespace ttmem
