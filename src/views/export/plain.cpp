// The formats that are lines of text: CSV and folded stacks.
#include <fmt/compile.h>

#include <algorithm>

#include "analysis/replay.h"
#include "base/text.h"
#include "views/export/export.h"
#include "views/export/labels.h"
#include "views/words.h"

namespace ttmem {
namespace {

class CsvRows final : public ReplayListener {
 public:
  CsvRows(const Job& job, Nanos origin, const ExportOptions& options, const Sink& sink, std::string rank)
      : job_(job),
        origin_(origin),
        sink_(sink),
        pid_(job.identity.pid ? std::to_string(*job.identity.pid) : ""),
        rank_(std::move(rank)) {
    for (const Facts& facts : job.facts) {
      const Frame& frame = ShownFrame(facts.site, options.grouping);
      sites_.push_back(fmt::format("{},{},{},{}", CsvField(frame.file),
                                   frame.line > 0 ? std::to_string(frame.line) : "", CsvField(frame.function),
                                   CsvField(facts.site.scope)));
      const Tensor* const tensor = facts.tensor.get();
      tensors_.push_back(fmt::format("{},{},{},{}", CsvField(*facts.op), CsvField(*facts.module),
                                     tensor != nullptr ? CsvField(ShapeText(tensor->shape)) : "",
                                     tensor != nullptr ? CsvField(tensor->dtype) : ""));
    }
  }

  void Allocated(const Buffer& buffer, Bytes pool_bytes) override {
    BufferRow(buffer.time, EventType::kAllocate, buffer, pool_bytes);
  }
  void Described(const Buffer& buffer, Nanos time, Bytes pool_bytes) override {
    BufferRow(time, EventType::kDescribe, buffer, pool_bytes);
  }
  void Freed(const Buffer& buffer, const Event& cause, Bytes pool_bytes) override {
    BufferRow(cause.time, EventType::kFree, buffer, pool_bytes);
  }

  void Noted(const Event& event) override {
    if (event.is_use()) {
      Begin(event.time, event.type);
      fmt::format_to(fmt::appender(row_), FMT_COMPILE("{},{},{},,,{},{},,,,,,{},\n"),
                     Name(job_.pools[event.pool].kind), event.pool, event.address, pool_bytes_[event.pool],
                     sites_[event.facts], tensors_[event.facts]);
      return sink_({row_.data(), row_.size()});
    }
    if (event.has_pool()) {
      return BufferRow(event.time, event.type,
                       {event.pool, event.facts, event.address, event.bytes_per_bank, event.requested_bytes},
                       pool_bytes_[event.pool]);
    }
    const Trace* trace = TraceOf(job_, event);
    std::optional<Bytes> bytes = trace != nullptr ? trace->bytes() : std::nullopt;
    if (event.of_kernel() && job_.knows_kernel_sizes) bytes = event.bytes_per_bank;
    const bool launch = event.type == EventType::kLaunch;
    Begin(event.time, event.type);
    fmt::format_to(fmt::appender(row_), FMT_COMPILE(",,,{},{},,{},,,,,{},{},{}{}\n"),
                   launch ? std::to_string(event.bytes_per_bank) : "", bytes ? std::to_string(*bytes) : "",
                   sites_[event.facts], trace != nullptr ? std::to_string(trace->id) : "",
                   tensors_[event.facts], launch && event.margin() ? std::to_string(*event.margin()) : "",
                   rank_);
    sink_({row_.data(), row_.size()});
  }

 private:
  void Begin(Nanos time, EventType type) {
    const Nanos since = time > origin_ ? time - origin_ : 0;
    row_.clear();
    fmt::format_to(fmt::appender(row_), FMT_COMPILE("{}.{:09},{},{},"), since / kSecond, since % kSecond,
                   pid_, Name(type));
  }

  void BufferRow(Nanos time, EventType type, const Buffer& buffer, Bytes pool_bytes) {
    const Facts& facts = job_.facts[buffer.facts];
    const std::optional<bool> top_down = facts.known_top_down();
    pool_bytes_[buffer.pool] = pool_bytes;
    Begin(time, type);
    fmt::format_to(fmt::appender(row_), FMT_COMPILE("{},{},{},{},{},{},{},{},{},{},{},,{},{}\n"),
                   Name(job_.pools[buffer.pool].kind), buffer.pool, buffer.address, buffer.bytes_per_bank,
                   job_.UsedBytes(buffer), pool_bytes, sites_[buffer.facts],
                   buffer.requested_bytes > 0 ? fmt::to_string(buffer.requested_bytes) : "",
                   facts.label.empty() ? "" : CsvField(facts.label),
                   !top_down   ? ""
                   : *top_down ? "1"
                               : "0",
                   Name(facts.site.role), tensors_[buffer.facts], rank_);
    sink_({row_.data(), row_.size()});
  }

  const Job& job_;
  const Nanos origin_;
  const Sink& sink_;
  const std::string pid_;
  const std::string rank_;                    // With its comma; empty if the run has no such column.
  std::vector<std::string> sites_, tensors_;  // Four fields each, by facts.
  std::vector<Bytes> pool_bytes_ = std::vector<Bytes>(job_.pools.size());
  fmt::memory_buffer row_;
};

// The format has no escapes: a semicolon would begin another frame.
std::string FoldedFrame(std::string_view name) {
  std::string frame = Printable(name);
  std::replace(frame.begin(), frame.end(), ';', ':');
  return frame;
}

std::string FoldedStack(const Site& site) {
  std::string stack;
  const std::vector<Frame> frames(site.frames.begin(), site.frames.end());
  for (size_t depth = frames.size(); depth-- > 0;) {
    const Frame& frame = frames[depth];
    stack += ";" + FoldedFrame(Trim(fmt::format("{} ({})", frame.function, PlaceLabel(frame))));
  }
  const std::string scope = site.scope.empty() ? "" : ";[" + FoldedFrame(site.scope) + ']';
  const std::string role = Qualifier(site.role).empty() ? "" : fmt::format(";({})", Qualifier(site.role));
  return scope + (stack.empty() ? ";(unknown)" : stack) + role;
}

}  // namespace

void WriteCsv(const Run& run, const ExportOptions& options, const Sink& sink) {
  const bool ranks = std::ranges::any_of(run.jobs, [](const Job& job) { return job.identity.ranks > 1U; });
  sink(
      "seconds,pid,event,kind,pool,address,bytes_per_bank,used_bytes,pool_used_bytes,file,line,function,"
      "scope,requested_bytes,label,top_down,role,trace,op,module,shape,dtype,margin_bytes_per_core");
  sink(ranks ? ",rank\n" : "\n");
  for (size_t job = 0; job < run.jobs.size(); ++job) {
    const std::optional<uint32_t> rank = run.jobs[job].identity.rank;
    CsvRows rows(run.jobs[job], run.jobs.front().started, options, sink,
                 !ranks ? ""
                 : rank ? fmt::format(",{}", *rank)
                        : ",");
    Replay(run, job, rows, options.kind);
  }
}

void WriteFolded(const Run& run, const ExportOptions& options, const Sink& sink) {
  for (const Job& job : run.jobs) {
    const std::string process = run.jobs.size() > 1 ? FoldedFrame(JobLabel(job)) + ";" : "";
    for (PoolId id = 0; id < job.pools.size(); ++id) {
      if (!options.Wants(job.pools[id].kind) || job.pools[id].at_peak.empty()) continue;
      std::map<std::string, Bytes> stacks;
      for (const Share& share : job.pools[id].at_peak) {
        stacks[FoldedStack(job.SiteOf(share.facts))] += share.used_bytes;
      }
      const std::string root = process + PoolLabel(job, id);
      for (const auto& [stack, bytes] : stacks) sink(fmt::format("{}{} {}\n", root, stack, bytes));
    }
  }
}

}  // namespace ttmem
