// The formats that are lines of text: CSV and folded stacks.
#include <fmt/compile.h>

#include <algorithm>

#include "base/text.h"
#include "views/export/labels.h"
#include "views/export/replay.h"

namespace ttmem {
namespace {

class CsvRows final : public ReplayListener {
 public:
  CsvRows(const Job& job, Nanos origin, const ExportOptions& options, const Sink& sink)
      : job_(job),
        origin_(origin),
        sink_(sink),
        pid_(job.identity.pid ? std::to_string(*job.identity.pid) : "") {
    for (const Facts& facts : job.facts) {
      const Site& site = facts.site;
      const Frame* shown = UserFrame(site, options.grouping.skip_frames);
      const Frame frame = shown != nullptr ? *shown : Frame{};
      sites_.push_back(fmt::format("{},{},{},{}", CsvField(frame.file),
                                   frame.line > 0 ? std::to_string(frame.line) : "", CsvField(frame.function),
                                   CsvField(site.scope)));
    }
  }

  void Allocated(Life& life, Bytes pool_bytes) override {
    BufferRow(life.allocation.time, "allocate", life.allocation, pool_bytes);
  }
  void Freed(const Life& life, Nanos time, Bytes pool_bytes) override {
    BufferRow(time, "free", life.allocation, pool_bytes);
  }

  void Noted(const Event& event) override {
    const bool load = event.type == EventType::kKernelLoad;
    if (load || event.type == EventType::kKernelUnload) {
      Begin(event.time, load ? "kernel_load" : "kernel_unload");
      fmt::format_to(fmt::appender(row_), ",,,,{},", event.bytes_per_bank);
    } else {
      Begin(event.time, event.type == EventType::kGap ? "gap" : "failure");
      row_.append(std::string_view(",,,,,"));
    }
    End(event.facts);
  }

 private:
  void Begin(Nanos time, std::string_view what) {
    const Nanos since = time > origin_ ? time - origin_ : 0;
    row_.clear();
    fmt::format_to(fmt::appender(row_), FMT_COMPILE("{}.{:09},{},{},"), since / kSecond, since % kSecond,
                   pid_, what);
  }

  void BufferRow(Nanos time, std::string_view what, const Event& buffer, Bytes pool_bytes) {
    const Pool& pool = job_.pools[buffer.pool];
    Begin(time, what);
    fmt::format_to(fmt::appender(row_), FMT_COMPILE("{},{},{},{},{},{}"), Name(pool.kind), buffer.pool,
                   buffer.address, buffer.bytes_per_bank, buffer.bytes_per_bank * pool.banks, pool_bytes);
    End(buffer.facts);
  }

  void End(FactsId site) {
    row_.push_back(',');
    row_.append(sites_[site]);
    row_.push_back('\n');
    sink_({row_.data(), row_.size()});
  }

  const Job& job_;
  const Nanos origin_;
  const Sink& sink_;
  const std::string pid_;
  std::vector<std::string> sites_;  // The last four fields of a row.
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
  return scope + (stack.empty() ? ";(unknown)" : stack);
}

}  // namespace

void WriteCsv(const Run& run, const ExportOptions& options, const Sink& sink) {
  sink(
      "seconds,pid,event,kind,pool,address,bytes_per_bank,used_bytes,pool_used_bytes,file,line,function,"
      "scope\n");
  for (size_t job = 0; job < run.jobs.size(); ++job) {
    CsvRows rows(run.jobs[job], run.jobs.front().started, options, sink);
    Replay(run, job, options, rows);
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
