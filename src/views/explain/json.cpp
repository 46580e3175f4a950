#include "views/explain/json.h"

#include <nlohmann/json.hpp>

#include "analysis/failures.h"
#include "base/text.h"
#include "views/explain/text.h"
#include "views/or_null.h"

namespace ttmem {
namespace {

Json UnlessZero(uint64_t number) { return number == 0 ? Json() : Json(number); }

template <typename Items, typename Make>
Json ArrayOf(const Items& items, const Make& make) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(make(item));
  return array;
}

Json Document() {
  Json json;
  json["schema"] = 1;
  return json;
}

Json FrameJson(const Frame& frame) {
  Json json;
  json["file"] = OrNull(frame.file);
  json["line"] = UnlessZero(frame.line);
  json["function"] = OrNull(frame.function);
  json["source"] = OrNull(Trim(frame.source));
  return json;
}

Json HolderJson(const Holder& holder, const ExplainOptions& options) {
  Json json;
  json["site"] = SiteJson(*holder.site, options);
  json["count"] = holder.count;
  json["used_bytes"] = holder.used_bytes;
  return json;
}

Json LogicalIds(const Job& job, const std::vector<uint32_t>& chips) {
  return ArrayOf(chips, [&](uint32_t chip) { return job.chips[chip].logical_id; });
}

Json PlacementJson(const Job& job, const Buffer& buffer, const ExplainOptions& options) {
  Json json;
  json["site"] = SiteJson(job.SiteOf(buffer.facts), options);
  json["address"] = buffer.address;
  json["bytes_per_bank"] = buffer.bytes_per_bank;
  json["used_bytes"] = job.UsedBytes(buffer);
  json["requested_bytes"] = UnlessZero(buffer.requested_bytes);
  json["label"] = OrNull(job.facts[buffer.facts].label);
  return json;
}

Json BufferJson(const LiveBuffer& live, const ExplainOptions& options) {
  Json json = PlacementJson(*live.job, *live.buffer, options);
  json["kind"] = Name(live.pool().kind);
  json["pid"] = OrNull(live.job->identity.pid);
  json["pool"] = live.buffer->pool;
  json["age_seconds"] = Seconds(live.age());
  return json;
}

Json AdviceJson(const Explanation& e, const Waste& waste, const ExplainOptions& options) {
  Json json;
  json["type"] = waste.type == Waste::Type::kPadding ? "padding" : "idle_region";
  json["bytes_per_bank"] = waste.bytes_per_bank;
  json["text"] = AdviceText(e, waste, options.grouping);
  return json;
}

Json FailureJson(const Explanation& e, const ExplainOptions& options) {
  const Job& job = *e.job;
  const Failure& failure = *e.failure;
  Json json;
  json["verdict"] = Name(e.verdict);
  json["kind"] = Name(failure.kind);
  json["pid"] = OrNull(job.identity.pid);
  json["pool"] = OrNull(failure.pool);
  json["site"] = SiteJson(job.SiteOf(failure.facts), options);
  json["op"] = OrNull(failure.op);
  json["time"] = Seconds(job.Unix(failure.time));
  json["last_time"] = Seconds(job.Unix(LatestTime(failure)));
  json["count"] = failure.count;
  json["survived"] = failure.survived;
  json["banks"] = e.pool != nullptr ? Json(e.pool->banks) : Json();
  json["requested_bytes_per_bank"] = OrNull(e.requested);
  json["capacity_bytes_per_bank"] = OrNull(e.capacity);
  json["free_bytes_per_bank"] = OrNull(e.free);
  json["largest_free_bytes_per_bank"] = OrNull(e.largest_free);
  json["short_by_bytes_per_bank"] = OrNull(e.short_by);
  json["program_end"] = UnlessZero(failure.program_end);
  json["complete"] = failure.buffers_complete;
  json["holders"] = HoldersJson(e.holders, options);
  json["blockers"] =
      ArrayOf(e.blockers, [&](const Buffer& buffer) { return PlacementJson(job, buffer, options); });
  json["advice"] = ArrayOf(e.waste, [&](const Waste& waste) { return AdviceJson(e, waste, options); });
  json["message"] = OrNull(failure.message);
  return json;
}

Json FailureList(const Run& run, const ExplainOptions& options) {
  return ArrayOf(ExplainFailures(run, options.grouping),
                 [&](const Explanation& e) { return FailureJson(e, options); });
}

Json PeakJson(const Peak& peak, const ExplainOptions& options) {
  Json json;
  json["kind"] = Name(peak.kind);
  json["peak_bytes"] = OrNull(peak.bytes);
  json["capacity_bytes"] = OrNull(peak.capacity_bytes);
  json["quality"] = Name(peak.bytes ? peak.quality : Quality::kUntracked);
  json["pid"] = peak.job != nullptr ? OrNull(peak.job->identity.pid) : Json();
  json["time"] = peak.job != nullptr ? Json(Seconds(peak.job->Unix(peak.pool->peak_time))) : Json();
  json["simultaneous"] = peak.simultaneous;
  json["holders"] = HoldersJson(peak.holders, options);
  return json;
}

Json ProgramsJson(const Job& job, PoolId pool, const ExplainOptions& options) {
  const L1Layout layout = job.pools[pool].kind == Kind::kL1 ? DescribeL1(job, pool) : L1Layout{};
  Json json;
  if (layout.programs == nullptr) return json;
  const ProgramExtent& extent = *layout.programs;
  json["bytes_per_core"] = layout.latest.size();
  json["site"] = SiteJson(job.SiteOf(extent.facts), options);
  json["headroom_bytes_per_core"] = OrNull(layout.headroom);
  json["peak_bytes_per_core"] = layout.largest.size();
  json["peak_site"] = SiteJson(job.SiteOf(extent.peak_facts), options);
  json["peak_headroom_bytes_per_core"] = OrNull(layout.peak_headroom);
  return json;
}

Json PoolJson(const Job& job, PoolId id, const ExplainOptions& options) {
  const Pool& pool = job.pools[id];
  Json json;
  json["kind"] = Name(pool.kind);
  json["pid"] = OrNull(job.identity.pid);
  json["pool"] = id;
  json["logical_chips"] = LogicalIds(job, pool.chips);
  json["banks"] = pool.banks;
  json["base"] = pool.opaque ? Json() : Json(pool.base);
  json["capacity_bytes_per_bank"] = pool.opaque ? Json() : Json(pool.capacity_bytes_per_bank);
  json["program_buffers"] = ProgramsJson(job, id, options);
  return json;
}

Json PoolHistoryJson(const Job& job, PoolId id, const ExplainOptions& options) {
  const Pool& pool = job.pools[id];
  Json json = PoolJson(job, id, options);
  json["open"] = !pool.closed;
  json["used_bytes"] = pool.used_bytes;
  json["peak_bytes"] = pool.peak_bytes;
  json["at_peak"] = HoldersJson(GroupBySite(job, pool.at_peak, options.grouping), options);
  return json;
}

Json PoolMapJson(const Job& job, PoolId id, const ExplainOptions& options) {
  const std::span<const Buffer> buffers = LiveBuffers(job, id);
  const Range range = AddressRange(job.pools[id]);
  const FreeSpace space = MeasureFreeSpace(range, buffers);
  Json json = PoolJson(job, id, options);
  json["free_bytes_per_bank"] = space.total;
  json["largest_free_bytes_per_bank"] = space.largest;
  json["holders"] = HoldersJson(GroupBySite(job, buffers, options.grouping), options);
  json["holes"] = ArrayOf(Holes(range, buffers), [](const Range& hole) {
    Json entry;
    entry["address"] = hole.begin;
    entry["bytes_per_bank"] = hole.size();
    return entry;
  });
  return json;
}

Json KernelJson(const Job& job, const Kernel& kernel, bool loaded, const ExplainOptions& options) {
  Json json;
  json["name"] = kernel.name;
  json["type"] = Name(kernel.type);
  json["baseline"] = kernel.type != KernelType::kApplication;
  json["bytes"] = kernel.bytes;
  json["loaded"] = loaded;
  json["pid"] = OrNull(job.identity.pid);
  json["logical_chips"] = LogicalIds(job, kernel.chips);
  json["site"] = SiteJson(job.SiteOf(kernel.facts), options);
  return json;
}

Json SiteChangeJson(const SiteChange& change, const ExplainOptions& options) {
  Json json;
  json["site"] = SiteJson(change.site(), options);
  json["change_bytes"] = change.bytes();
  json["before"] = change.before.site != nullptr ? HolderJson(change.before, options) : Json();
  json["after"] = change.after.site != nullptr ? HolderJson(change.after, options) : Json();
  return json;
}

}  // namespace

Json SiteJson(const Site& site, const ExplainOptions& options) {
  const Frame* frame = UserFrame(site, options.grouping.skip_frames);
  Json json = frame != nullptr ? FrameJson(*frame) : FrameJson({});
  if (!site.scope.empty()) json["scope"] = site.scope;
  if (options.stacks) json["stack"] = ArrayOf(site.frames, FrameJson);
  return json;
}

Json HoldersJson(const std::vector<Holder>& holders, const ExplainOptions& options) {
  return ArrayOf(holders, [&](const Holder& holder) { return HolderJson(holder, options); });
}

Json BudgetsJson(const std::vector<BudgetResult>& results, const ExplainOptions& options) {
  return ArrayOf(results, [&](const BudgetResult& result) {
    Json json = PeakJson(result.peak, options);
    json["limit_bytes"] = result.budget.limit_bytes;
    json["over"] = result.over() || result.within() ? Json(result.over()) : Json();
    return json;
  });
}

Json ReportJson(const Run& run, const ExplainOptions& options) {
  Json json = StatusJson(run.snapshot);
  json["failures"] = FailureList(run, options);
  json["notices"] = Caveats(run);
  json["command"] = OrNull(run.command);
  json["exit_status"] = OrNull(run.exit_status);
  json["complete"] = run.unseen.empty();
  json["peaks"] =
      ArrayOf(kKinds, [&](Kind kind) { return PeakJson(FindPeak(run, kind, options.grouping), options); });
  Json pools = Json::array(), kernels = Json::array();
  for (const Job& job : run.jobs) {
    for (PoolId id = 0; id < job.pools.size(); ++id) {
      if (job.pools[id].peak_bytes > 0 ||
          (job.pools[id].kind == Kind::kL1 && DescribeL1(job, id).programs != nullptr)) {
        pools.push_back(PoolHistoryJson(job, id, options));
      }
    }
    for (const Kernel& kernel : job.kernels) kernels.push_back(KernelJson(job, kernel, true, options));
    for (const Kernel& kernel : job.unloaded_kernels)
      kernels.push_back(KernelJson(job, kernel, false, options));
  }
  json["pools"] = std::move(pools);
  json["kernels"] = std::move(kernels);
  return json;
}

Json FailuresJson(const Run& run, const ExplainOptions& options) {
  Json json = Document();
  json["failures"] = FailureList(run, options);
  uint64_t dropped = 0;
  for (const Job& job : run.jobs) dropped += job.losses.dropped_failures;
  json["dropped_failures"] = dropped;
  return json;
}

Json LeaksJson(const LeakSearch& search, const ExplainOptions& options) {
  Json json = Document();
  json["certain"] = search.certain;
  json["notices"] = search.doubts;
  json["leaks"] = ArrayOf(search.leaks, [&](const Leak& leak) {
    Json entry = HolderJson(leak.holder, options);
    entry["reason"] = Name(leak.reason);
    entry["kind"] = Name(leak.kind);
    entry["pid"] = OrNull(leak.job->identity.pid);
    entry["bytes_per_second"] = OrNull(leak.bytes_per_second);
    entry["may_be_load"] = leak.may_be_load;
    entry["oldest_age_seconds"] = leak.oldest_age ? Json(Seconds(*leak.oldest_age)) : Json();
    return entry;
  });
  return json;
}

Json BuffersJson(const BufferSelection& selection, const ExplainOptions& options, size_t limit) {
  Json json = Document(), sites = Json::array();
  for (const Kind kind : kKinds) {
    for (const Holder& holder : selection.holders[kind])
      sites.emplace_back(HolderJson(holder, options))["kind"] = Name(kind);
  }
  json["count"] = selection.buffers.size();
  json["sites"] = std::move(sites);
  json["buffers"] = ArrayOf(std::span(selection.buffers).first(std::min(limit, selection.buffers.size())),
                            [&](const LiveBuffer& live) { return BufferJson(live, options); });
  return json;
}

void StreamBuffersJson(const BufferSelection& selection, const ExplainOptions& options, size_t limit,
                       const std::function<void(std::string_view)>& write) {
  constexpr size_t kChunk = size_t{1} << 16;
  std::string text = Dump(BuffersJson(selection, options, 0));
  const size_t list_end = text.rfind(']');  // "buffers" comes last.
  const std::string ending = text.substr(list_end);
  text.resize(list_end);
  for (size_t i = 0; i < std::min(limit, selection.buffers.size()); ++i) {
    text += i == 0 ? "\n    " : ",\n    ";
    text += Trim(Dump(BufferJson(selection.buffers[i], options), -1));
    if (text.size() >= kChunk) write(std::exchange(text, {}));
  }
  write(text + ending);
}

Json MapJson(const Run& run, std::optional<Kind> kind, const ExplainOptions& options) {
  Json json = Document(), pools = Json::array();
  for (const Job& job : run.jobs) {
    for (const PoolId id : PoolsToMap(job, kind)) pools.push_back(PoolMapJson(job, id, options));
  }
  json["pools"] = std::move(pools);
  return json;
}

Json DiffJson(const std::vector<PeakChange>& changes, const ExplainOptions& options) {
  Json json = Document();
  json["peaks"] = ArrayOf(changes, [&](const PeakChange& change) {
    const std::optional<Bytes> before = change.before.bytes, after = change.after.bytes;
    Json entry;
    entry["kind"] = Name(change.after.kind);
    entry["before_bytes"] = OrNull(before);
    entry["after_bytes"] = OrNull(after);
    entry["change_bytes"] = before && after ? Json(static_cast<int64_t>(*after - *before)) : Json();
    entry["sites"] =
        ArrayOf(change.sites, [&](const SiteChange& site) { return SiteChangeJson(site, options); });
    entry["unchanged_sites"] = change.unchanged_sites;
    return entry;
  });
  return json;
}

}  // namespace ttmem
