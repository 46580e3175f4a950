#include "views/event_lines.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "views/explain/json.h"
#include "views/explain/text.h"
#include "views/words.h"

namespace ttmem {
namespace {

std::string Row(std::string_view time, std::string_view pid, std::string_view event, std::string_view kind,
                std::string_view size, std::string_view what, std::string_view site) {
  return fmt::format("{:>12} {:>7}  {:<13} {:<11} {:>9}  {:<12} {}", time, pid, event, kind, size, what,
                     site);
}

const Kernel* FindKernel(const Job& job, const Event& event) {
  if (!event.of_kernel()) return nullptr;
  for (const auto* kernels : {&job.kernels, &job.unloaded_kernels}) {
    const auto found = std::ranges::find(*kernels, event.address, &Kernel::id);
    if (found != kernels->end()) return &*found;
  }
  return nullptr;
}

bool HasPoolAndFacts(const Job& job, const Event& event) {
  return event.facts < job.facts.size() && (!event.has_pool() || event.pool < job.pools.size());
}

}  // namespace

bool Explains(const Job& job, const Event& event) {
  const Trace* trace = TraceOf(job, event);
  const bool knows_trace =
      trace != nullptr ? trace->ended || event.type == EventType::kTraceBegin : job.losses.dropped_traces > 0;
  return HasPoolAndFacts(job, event) && (!event.of_trace() || knows_trace) &&
         (event.type != EventType::kKernelLoad || FindKernel(job, event) != nullptr);
}

std::string EventLines::Heading() const {
  return json_ ? "" : Row("Seconds", "PID", "Event", "Kind", "Size", "Address", "Site") + '\n';
}

std::string EventLines::Line(const Job& job, const Event& event) const {
  if (!HasPoolAndFacts(job, event)) return "";
  const std::string_view name = Name(event.type);
  const Pool* pool = event.has_pool() ? &job.pools[event.pool] : nullptr;
  const bool launch = event.type == EventType::kLaunch, sized = pool != nullptr && !event.is_use();
  const bool wanted = pool != nullptr ? pool->kind == kind_ : event.type == EventType::kGap;
  if (kind_ && !wanted) return "";
  const Kernel* kernel = FindKernel(job, event);
  const bool of_kernel = event.of_kernel();
  const Trace* trace = TraceOf(job, event);
  const std::optional<Bytes> trace_bytes =
      trace != nullptr && event.type != EventType::kTraceBegin ? trace->bytes() : std::nullopt;
  const Bytes bytes = event.bytes_per_bank * (pool != nullptr ? pool->banks : 1);
  const Facts& facts = job.facts[event.facts];
  const Site& site = facts.site;
  const bool sized_kernel = of_kernel && job.knows_kernel_sizes;
  const double seconds = Seconds(event.time - job.started);
  if (json_) {
    const JsonObject object{[&](JsonWriter& out) {
      out.Key("seconds").Value(seconds);
      out.Key("pid").Value(job.identity.pid);
      out.Key("event").Value(name);
      if (pool != nullptr) {
        out.Key("kind").Value(Name(pool->kind));
        out.Key("address").Value(event.address);
      }
      if (sized) {
        out.Key("bytes_per_bank").Value(event.bytes_per_bank);
        out.Key("requested_bytes")
            .Value(event.requested_bytes != 0 ? std::optional(event.requested_bytes) : std::nullopt);
        WriteFacts(out, facts);
      }
      if (launch || event.is_use()) {
        out.Key("op").TextOrNull(*facts.op);
        out.Key("module").TextOrNull(*facts.module);
      }
      if (launch) {
        out.Key("program_bytes_per_core").Value(event.bytes_per_bank);
        out.Key("margin_bytes_per_core").Value(event.margin());
      }
      if (sized || of_kernel)
        out.Key("used_bytes").Value(sized || sized_kernel ? std::optional(bytes) : std::nullopt);
      if (trace_bytes) out.Key("used_bytes").Value(trace_bytes);
      if (trace != nullptr) out.Key("trace").Value(trace->id);
      if (of_kernel) out.Key("kernel").TextOrNull(kernel != nullptr ? kernel->name : "");
      if (of_kernel) out.Key("kernel_type").TextOrNull(kernel != nullptr ? Name(kernel->type) : "");
      out.Key("site").Object([&] { WriteSite(out, site, options_); });
    }};
    return std::string(Trim(Dump(object, -1)));
  }
  std::string kind, what;
  if (pool != nullptr) {
    kind = Title(pool->kind);
    what = fmt::format("{:#x}", event.address);
  } else if (kernel != nullptr) {
    kind = Name(kernel->type);
    what = Printable(kernel->name);
  } else if (trace != nullptr) {
    what = fmt::format("trace {}", trace->id);
  } else if (launch) {
    kind = Printable(ShortOp(*facts.op));
    if (event.margin()) what = MarginText(event.margin()) + " left";
  }
  std::string size = trace_bytes ? FormatBytes(trace_bytes) : "";
  if (sized || sized_kernel || launch) size = FormatBytes(bytes);
  const bool gap = event.type == EventType::kGap;
  const std::string tensor = pool != nullptr && facts.tensor ? "  " + TensorText(*facts.tensor) : "";
  return Row(fmt::format("{:.6f}", seconds), PidText(job.identity), name, kind, size, what,
             gap ? "events were missed; what is live follows"
                 : Printable(SiteName(site, options_.grouping) + tensor));
}

}  // namespace ttmem
