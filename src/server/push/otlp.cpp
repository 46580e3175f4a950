// The field numbers are those of opentelemetry-proto, version 1.
#include "server/push/otlp.h"

#include <algorithm>
#include <charconv>
#include <random>

#include "analysis/failures.h"
#include "base/text.h"
#include "server/push/protobuf.h"
#include "views/metrics/families.h"

namespace ttmem {
namespace {

constexpr size_t kTraceIdBytes = 16, kSpanIdBytes = 8;
constexpr size_t kLongestText = 1024;

// Appends KeyValues to one field of a message. What is unknown is left out.
class Attributes {
 public:
  Attributes(ProtoWriter& message, uint32_t field) : message_(message), field_(field) {}

  void Text(std::string_view key, std::string_view text) {
    if (!text.empty()) Add(key, ProtoWriter().String(kString, Shorten(Printable(text), kLongestText)));
  }
  void Integer(std::string_view key, std::optional<uint64_t> value) {
    if (value) Add(key, ProtoWriter().Varint(kInteger, *value));
  }
  void Switch(std::string_view key, bool value) { Add(key, ProtoWriter().Varint(kBool, value ? 1 : 0)); }

 private:
  enum : uint8_t { kKey = 1, kValue = 2 };
  enum : uint8_t { kString = 1, kBool = 2, kInteger = 3 };

  void Add(std::string_view key, const ProtoWriter& value) {
    message_.Message(field_, ProtoWriter().String(kKey, key).Message(kValue, value));
  }

  ProtoWriter& message_;
  uint32_t field_;
};

// Metrics and spans are wrapped alike: request, resource, scope, items.
std::string Request(const std::string& host, const std::vector<ProtoWriter>& items) {
  enum : uint8_t { kHeader = 1, kContent = 2 };
  ProtoWriter resource;
  Attributes attributes(resource, 1);
  attributes.Text("service.name", "ttmem");
  attributes.Text("service.instance.id", host);
  attributes.Text("host.name", host);
  ProtoWriter scoped;
  scoped.Message(kHeader, ProtoWriter().String(1, "ttmem"));
  for (const ProtoWriter& item : items) scoped.Message(kContent, item);
  return ProtoWriter().Message(1, ProtoWriter().Message(kHeader, resource).Message(kContent, scoped)).bytes();
}

ProtoWriter DataPoint(const MetricPoint& point, Nanos unix_time, std::optional<Nanos> started_unix) {
  enum : uint8_t { kStartTime = 2, kTime = 3, kAsDouble = 4, kAttributes = 7 };
  ProtoWriter message;
  if (started_unix) message.Fixed64(kStartTime, *started_unix);
  message.Fixed64(kTime, unix_time).Double(kAsDouble, point.value);
  Attributes attributes(message, kAttributes);
  for (const MetricLabel& label : point.labels) attributes.Text(label.name, label.value);
  return message;
}

ProtoWriter Metric(const MetricFamily& family, Nanos unix_time, Nanos started_unix) {
  enum : uint8_t { kName = 1, kDescription = 2, kUnit = 3, kGauge = 5, kSum = 7 };
  enum : uint8_t { kPoints = 1, kTemporality = 2, kIsMonotonic = 3 };
  constexpr uint64_t kCumulative = 2;
  const bool counter = family.type == MetricFamily::Type::kCounter;
  ProtoWriter data;
  for (const MetricPoint& point : family.points) {
    data.Message(kPoints, DataPoint(point, unix_time, counter ? std::optional(started_unix) : std::nullopt));
  }
  if (counter) data.Varint(kTemporality, kCumulative).Varint(kIsMonotonic, 1);
  ProtoWriter metric;
  metric.String(kName, family.name).String(kDescription, family.help).String(kUnit, family.unit);
  return metric.Message(counter ? kSum : kGauge, data);
}

ProtoWriter FailureEvent(const Job& job, const Failure& failure) {
  enum : uint8_t { kTime = 1, kName = 2, kAttributes = 3 };
  const Explanation explanation = Explain(job, failure);
  ProtoWriter event;
  event.Fixed64(kTime, job.Unix(failure.time)).String(kName, "ttmem.failure");
  Attributes attributes(event, kAttributes);
  attributes.Text("ttmem.verdict", Name(explanation.verdict));
  attributes.Text("ttmem.kind", Name(failure.kind));
  attributes.Integer("ttmem.count", failure.count);
  attributes.Switch("ttmem.survived", failure.survived);
  attributes.Integer("ttmem.requested_bytes_per_bank", explanation.requested);
  attributes.Integer("ttmem.free_bytes_per_bank", explanation.free);
  attributes.Integer("ttmem.largest_free_bytes_per_bank", explanation.largest_free);
  attributes.Text("ttmem.scope", job.sites[failure.site].scope);
  if (const Frame* frame = UserFrame(job.sites[failure.site])) {
    attributes.Text("code.file.path", frame->file);
    if (frame->line > 0) attributes.Integer("code.line.number", frame->line);
    attributes.Text("code.function.name", frame->function);
  }
  return event;
}

void DescribeJob(const Job& job, Attributes attributes) {
  const Identity& who = job.identity;
  attributes.Text("ttmem.job", job.id);
  attributes.Integer("process.pid", who.pid);
  attributes.Text("process.owner", who.user);
  attributes.Text("process.command_line", who.command);
  attributes.Text("container.id", who.container);
  attributes.Text("k8s.pod.name", who.pod);
  attributes.Text("k8s.namespace.name", who.pod_namespace);
  attributes.Text("slurm.job.id", who.slurm_job);
  attributes.Integer("ttmem.chips", job.chips.size());
  attributes.Text("ttmem.quality", Name(job.quality));
  for (const Kind kind : kKinds) {
    std::optional<Bytes> peak;
    for (const Footprint& footprint : job.footprints)
      peak = std::max(peak, footprint.memory[kind].peak_bytes);
    attributes.Integer("ttmem." + std::string(Name(kind)) + ".peak_bytes", peak);
  }
}

// Empty if nothing went wrong.
std::string_view Mishap(const Job& job) {
  if (!job.failures.empty() && !job.failures.back().survived) return "ran out of memory";
  return job.state == JobState::kKilled ? "killed" : "";
}

std::string RandomId(size_t size) {
  std::random_device random;
  std::string id(size, '\0');
  for (char& byte : id) byte = static_cast<char>(random());
  return id;
}

// Empty unless the text is `size` bytes in lower-case hex.
std::string FromHex(std::string_view text, size_t size) {
  if (text.size() != 2 * size || text.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return "";
  std::string bytes;
  for (size_t i = 0; i < text.size(); i += 2) {
    uint8_t byte = 0;
    std::from_chars(&text[i], &text[i] + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

std::optional<TraceParent> ParseTraceParent(std::string_view text) {
  const std::vector<std::string_view> parts = Split(Trim(text), '-');
  // Later versions may add fields.
  if (parts.size() < 4 || (parts[0] == "00" && parts.size() > 4)) return std::nullopt;
  const std::string flags = FromHex(parts[3], 1);
  if (FromHex(parts[0], 1).empty() || parts[0] == "ff" || flags.empty()) return std::nullopt;
  TraceParent parent{FromHex(parts[1], kTraceIdBytes), FromHex(parts[2], kSpanIdBytes), (flags[0] & 1) != 0};
  const auto blank = [](const std::string& id) { return id.find_first_not_of('\0') == std::string::npos; };
  if (blank(parent.trace_id) || blank(parent.span_id)) return std::nullopt;
  return parent;
}

std::string OtlpMetrics(const Snapshot& snapshot, Nanos started_unix) {
  std::vector<ProtoWriter> metrics;
  for (const MetricFamily& family : MetricFamilies(snapshot)) {
    metrics.push_back(Metric(family, snapshot.unix_time, started_unix));
  }
  return Request(snapshot.host, metrics);
}

std::string OtlpSpan(const Job& job, const std::optional<TraceParent>& parent, const std::string& host) {
  enum : uint8_t { kTraceId = 1, kSpanId = 2, kParentId = 4, kName = 5, kKind = 6, kStart = 7, kEnd = 8 };
  enum : uint8_t { kAttributes = 9, kEvents = 11, kDroppedEvents = 12, kStatus = 15 };
  enum : uint8_t { kStatusMessage = 2, kStatusCode = 3 };
  constexpr uint64_t kInternal = 1, kError = 2;
  ProtoWriter span;
  span.String(kTraceId, parent ? parent->trace_id : RandomId(kTraceIdBytes));
  span.String(kSpanId, RandomId(kSpanIdBytes));
  if (parent) span.String(kParentId, parent->span_id);
  span.String(kName, "ttmem.job").Varint(kKind, kInternal);
  span.Fixed64(kStart, job.started_unix).Fixed64(kEnd, job.Unix(job.as_of));
  DescribeJob(job, {span, kAttributes});
  for (const Failure& failure : job.failures) span.Message(kEvents, FailureEvent(job, failure));
  span.Varint(kDroppedEvents, std::min<uint64_t>(job.losses.dropped_failures, UINT32_MAX));
  if (const std::string_view mishap = Mishap(job); !mishap.empty()) {
    span.Message(kStatus, ProtoWriter().String(kStatusMessage, mishap).Varint(kStatusCode, kError));
  }
  return Request(host, {span});
}

}  // namespace ttmem
