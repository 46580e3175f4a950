// The field numbers are those of opentelemetry-proto, version 1.
#include "server/push/otlp.h"

#include <algorithm>
#include <charconv>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>

#include "analysis/failures.h"
#include "base/text.h"
#include "views/metrics/families.h"

namespace ttmem {
namespace {

// A writer made from another writes a message in that field, and must be gone before the other goes on.
using Message = protozero::pbf_writer;

constexpr size_t kTraceIdBytes = 16, kSpanIdBytes = 8;
constexpr size_t kLongestText = 1024;

// Appends KeyValues to one field of a message. What is unknown is left out.
class Attributes {
 public:
  Attributes(Message& message, uint32_t field) : message_(message), field_(field) {}

  void Text(std::string_view key, std::string_view text) {
    if (text.empty()) return;
    Add(key, [&](Message value) { value.add_string(kString, Shorten(Printable(text), kLongestText)); });
  }
  void Integer(std::string_view key, std::optional<uint64_t> number) {
    if (number) Add(key, [&](Message value) { value.add_uint64(kInteger, *number); });
  }
  void Switch(std::string_view key, bool on) {
    Add(key, [&](Message value) { value.add_bool(kBool, on); });
  }

 private:
  enum : uint8_t { kKey = 1, kValue = 2 };
  enum : uint8_t { kString = 1, kBool = 2, kInteger = 3 };

  void Add(std::string_view key, const auto& write) {
    Message pair(message_, field_);
    pair.add_string(kKey, key.data(), key.size());
    write(Message(pair, kValue));
  }

  Message& message_;
  uint32_t field_;
};

// Metrics and spans are wrapped alike: request, resource, scope, items.
enum Wrapper : uint8_t { kHeader = 1, kContent = 2 };

std::string Request(const std::string& host, const auto& write_items) {
  std::string bytes;
  {
    Message request(bytes), of_resource(request, 1);
    {
      Message resource(of_resource, kHeader);
      Attributes attributes(resource, 1);
      attributes.Text("service.name", "ttmem");
      attributes.Text("service.instance.id", host);
      attributes.Text("host.name", host);
    }
    Message of_scope(of_resource, kContent);
    Message(of_scope, kHeader).add_string(1, "ttmem");
    write_items(of_scope);
  }
  return bytes;
}

// Prometheus adds a unit's words to a name unless it finds them there, and it never finds "per_second".
std::string_view UnitToSend(const MetricFamily& family) {
  return family.unit.ends_with("/s") ? "" : family.unit;
}

void WriteMetric(Message metric, const MetricFamily& family, Nanos unix_time, Nanos started_unix) {
  enum : uint8_t { kName = 1, kDescription = 2, kUnit = 3, kGauge = 5, kSum = 7 };
  enum : uint8_t { kPoints = 1, kTemporality = 2, kIsMonotonic = 3 };
  enum : uint8_t { kStartTime = 2, kTime = 3, kAsDouble = 4, kAttributes = 7 };
  constexpr int32_t kCumulative = 2;
  const bool counter = family.type == MetricFamily::Type::kCounter;
  metric.add_string(kName, std::string(family.name));
  metric.add_string(kDescription, std::string(family.help));
  metric.add_string(kUnit, std::string(UnitToSend(family)));
  Message data(metric, counter ? kSum : kGauge);
  for (const MetricPoint& point : family.points) {
    Message message(data, kPoints);
    if (counter) message.add_fixed64(kStartTime, started_unix);
    message.add_fixed64(kTime, unix_time);
    message.add_double(kAsDouble, point.value);
    for (const MetricLabel& label : point.labels)
      Attributes(message, kAttributes).Text(label.name, label.value);
  }
  if (!counter) return;
  data.add_enum(kTemporality, kCumulative);
  data.add_bool(kIsMonotonic, true);
}

void WriteFailure(Message event, const Job& job, const Failure& failure) {
  enum : uint8_t { kTime = 1, kName = 2, kAttributes = 3 };
  const Explanation explanation = Explain(job, failure);
  event.add_fixed64(kTime, job.Unix(failure.time));
  event.add_string(kName, "ttmem.failure");
  Attributes attributes(event, kAttributes);
  attributes.Text("ttmem.verdict", Name(explanation.verdict));
  attributes.Text("ttmem.kind", Name(failure.kind));
  attributes.Integer("ttmem.count", failure.count);
  attributes.Switch("ttmem.survived", failure.survived);
  attributes.Integer("ttmem.requested_bytes_per_bank", explanation.requested);
  attributes.Integer("ttmem.free_bytes_per_bank", explanation.free);
  attributes.Integer("ttmem.largest_free_bytes_per_bank", explanation.largest_free);
  attributes.Text("ttmem.scope", job.SiteOf(failure.facts).scope);
  if (const Frame* frame = UserFrame(job.SiteOf(failure.facts))) {
    attributes.Text("code.file.path", frame->file);
    if (frame->line > 0) attributes.Integer("code.line.number", frame->line);
    attributes.Text("code.function.name", frame->function);
  }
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
  const JobPeaks peaks = PeaksOf(job);
  attributes.Text("ttmem.quality", Name(peaks.quality));
  for (const Kind kind : kKinds)
    attributes.Integer("ttmem." + std::string(Name(kind)) + ".peak_bytes", peaks.bytes[kind]);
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
  return Request(snapshot.host, [&](Message& items) {
    for (const MetricFamily& family : MetricFamilies(snapshot)) {
      WriteMetric({items, kContent}, family, snapshot.unix_time, started_unix);
    }
  });
}

std::string OtlpSpan(const Job& job, const std::optional<TraceParent>& parent, const std::string& host) {
  enum : uint8_t { kTraceId = 1, kSpanId = 2, kParentId = 4, kName = 5, kKind = 6, kStart = 7, kEnd = 8 };
  enum : uint8_t { kAttributes = 9, kEvents = 11, kDroppedEvents = 12, kStatus = 15 };
  enum : uint8_t { kStatusMessage = 2, kStatusCode = 3 };
  constexpr int32_t kInternal = 1, kError = 2;
  return Request(host, [&](Message& items) {
    Message span(items, kContent);
    span.add_bytes(kTraceId, parent ? parent->trace_id : RandomId(kTraceIdBytes));
    span.add_bytes(kSpanId, RandomId(kSpanIdBytes));
    if (parent) span.add_bytes(kParentId, parent->span_id);
    span.add_string(kName, "ttmem.job");
    span.add_enum(kKind, kInternal);
    span.add_fixed64(kStart, job.started_unix);
    span.add_fixed64(kEnd, job.Unix(job.as_of));
    DescribeJob(job, {span, kAttributes});
    for (const Failure& failure : job.failures) WriteFailure({span, kEvents}, job, failure);
    span.add_uint64(kDroppedEvents, std::min<uint64_t>(job.losses.dropped_failures, UINT32_MAX));
    if (const std::string mishap(Mishap(job)); !mishap.empty()) {
      Message status(span, kStatus);
      status.add_string(kStatusMessage, mishap);
      status.add_enum(kStatusCode, kError);
    }
  });
}

std::string OtlpRejection(std::string_view answer) try {
  enum : uint8_t { kPartialSuccess = 1, kRejected = 1, kReason = 2 };
  using protozero::pbf_wire_type;
  protozero::pbf_reader whole(answer.data(), answer.size());
  if (!whole.next(kPartialSuccess, pbf_wire_type::length_delimited)) return "";
  protozero::pbf_reader count = whole.get_message(), reason = count;
  const uint64_t rejected = count.next(kRejected, pbf_wire_type::varint) ? count.get_uint64() : 0;
  if (rejected == 0) return "";
  return "it rejected " + std::to_string(rejected) + " of the items: " +
         (reason.next(kReason, pbf_wire_type::length_delimited) ? reason.get_string().substr(0, 200) : "");
} catch (const protozero::exception&) {
  return "";  // Its status said that it took them.
}

std::string OtlpRefusal(std::string_view answer) try {
  constexpr uint32_t kMessage = 2;
  protozero::pbf_reader status(answer.data(), answer.size());
  return status.next(kMessage, protozero::pbf_wire_type::length_delimited) ? status.get_string() : "";
} catch (const protozero::exception&) {
  return "";
}

}  // namespace ttmem
