#include "views/explain/json.h"

#include <fmt/core.h>

#include "analysis/settings.h"
#include "base/text.h"
#include "views/explain/ranks.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

using Options = const ExplainOptions&;

std::optional<uint64_t> UnlessZero(uint64_t number) {
  return number == 0 ? std::nullopt : std::optional(number);
}

template <typename T>
std::span<const T> First(std::span<const T> all, size_t count) {
  return all.first(std::min(all.size(), count));
}

void WriteHolder(JsonWriter& out, const Holder& holder, Options options) {
  constexpr size_t kMostTensors = 8;
  WriteSiteAt(out, "site", *holder.site, options);
  out.Key("role").TextOrNull(Name(holder.site->role));
  out.Key("count").Value(holder.count);
  out.Key("used_bytes").Value(holder.used_bytes);
  out.Key("op").TextOrNull(Common(holder, &Facts::op));
  out.Key("module").TextOrNull(Common(holder, &Facts::module));
  out.Key("tensors").Objects(First<TensorShare>(holder.tensors, kMostTensors), [&](const TensorShare& share) {
    WriteTensorAt(out, "tensor", share.tensor);
    out.Key("count").Value(share.count);
    out.Key("used_bytes").Value(share.used_bytes);
  });
  holder.through == nullptr ? out.Key("through").Null()
                            : out.Key("through").Object([&] { WriteSite(out, *holder.through, ""); });
  out.Key("callers").Objects(holder.callers, [&](const Caller& caller) {
    out.Key("site").Object([&] { WriteSite(out, *caller.frame, ""); });
    out.Key("count").Value(caller.count);
    out.Key("used_bytes").Value(caller.used_bytes);
  });
}

void WriteChips(JsonWriter& out, const Job& job, const std::vector<uint32_t>& chips) {
  out.Key("pid").Value(job.identity.pid);
  out.Key("logical_chips").Array(chips, [&](uint32_t chip) { out.Value(job.chips[chip].logical_id); });
}

void WritePlacement(JsonWriter& out, const Job& job, const Buffer& buffer, Options options) {
  const Facts& facts = job.facts[buffer.facts];
  WriteSiteAt(out, "site", facts.site, options);
  WriteFacts(out, facts);
  out.Key("address").Value(buffer.address);
  out.Key("bytes_per_bank").Value(buffer.bytes_per_bank);
  out.Key("used_bytes").Value(job.UsedBytes(buffer));
  out.Key("requested_bytes").Value(UnlessZero(buffer.requested_bytes));
}

void WriteBuffer(JsonWriter& out, const LiveBuffer& live, Options options) {
  WritePlacement(out, *live.job, *live.buffer, options);
  out.Key("kind").Value(Name(live.pool().kind));
  out.Key("pid").Value(live.job->identity.pid);
  out.Key("pool").Value(live.buffer->pool);
  const bool knows_age = live.job->source == SourceType::kLedger;
  out.Key("age_seconds").Value(knows_age ? std::optional(Seconds(live.age)) : std::nullopt);
}

void WriteMarginAt(JsonWriter& out, const char* key, const Job* job, const Margin* margin, Options options) {
  if (margin == nullptr || !margin->known()) return out.Key(key).Null();
  out.Key(key).Object([&] {
    const Facts& facts = job->facts[margin->facts];
    out.Key("bytes_per_core").Value(margin->bytes_per_core);
    out.Key("op").TextOrNull(*facts.op);
    out.Key("module").TextOrNull(*facts.module);
    WriteSiteAt(out, "site", facts.site, options);
    out.Key("pid").Value(job->identity.pid);
    out.Key("time").Value(Seconds(job->Unix(margin->time)));
    out.Key("program_end").Value(margin->end);
    out.Key("replayed").Value(margin->replayed);
    const Buffer& against = margin->against;
    if (against.bytes_per_bank == 0) return out.Key("against").Null();
    out.Key("against").Object(
        [&] { WriteBuffer(out, {job, &against, margin->time - against.time}, options); });
  });
}

void WriteOp(JsonWriter& out, const OpRow& row, Options options) {
  const Op& op = row.op;
  out.Key("op").TextOrNull(*row.facts().op);
  out.Key("module").TextOrNull(row.module);
  WriteSiteAt(out, "site", row.facts().site, options);
  WriteChips(out, *row.job, row.job->programs[op.extent].chips);
  out.Key("launches").Value(op.launches);
  out.Key("replayed_launches").Value(op.replayed);
  out.Key("program_bytes_per_core").Value(op.program_bytes_per_core);
  out.Key("cores").Value(UnlessZero(op.cores));
  out.Key("l1_bytes").Value(op.l1_bytes);
  out.Key("dram_bytes").Value(op.dram_bytes);
  out.Key("temporary_l1_bytes").Value(op.temporary_l1_bytes);
  out.Key("temporary_dram_bytes").Value(op.temporary_dram_bytes);
  WriteMarginAt(out, "l1_margin", row.job, &op.least, options);
}

void WriteGroup(JsonWriter& out, const Group& group, Kind kind) {
  out.Key("name").TextOrNull(group.name);
  out.Key("kind").Value(Name(kind));
  out.Key("instances").Value(group.instances);
  out.Key("count").Value(group.count);
  out.Key("used_bytes").Value(group.used_bytes);
  out.Key("highest_bytes").Value(group.highest_bytes);
  out.Key("parts").Objects(group.parts, [&](const Group& part) { WriteGroup(out, part, kind); });
}

void WriteHazards(JsonWriter& out, const Run& run, Options options) {
  const std::vector<FoldedHazard> hazards = FoldHazards(run, options.grouping);
  if (hazards.empty() && !KnowsTraces(run)) return out.Key("hazards").Null();
  out.Key("hazards").Objects(hazards, [&](const FoldedHazard& hazard) { WriteHazard(out, hazard, options); });
}

void WriteTraces(JsonWriter& out, const Run& run, Options options) {
  const auto has_none = [](const Job& job) { return job.traces.empty(); };
  if (std::ranges::all_of(run.jobs, has_none) && !KnowsTraces(run)) return out.Key("traces").Null();
  out.Key("traces").Array(run.jobs, [&](const Job& job) {
    for (const Trace& trace : job.traces) out.Object([&] { WriteTrace(out, job, trace, options); });
  });
}

void WritePool(JsonWriter& out, const PoolState& state, Options options) {
  const Pool& pool = state.pool();
  const auto unless_opaque = [&](Bytes bytes) { return pool.opaque ? std::nullopt : std::optional(bytes); };
  out.Key("kind").Value(Name(pool.kind));
  out.Key("pool").Value(state.id);
  WriteChips(out, *state.job, pool.chips);
  out.Key("banks").Value(pool.banks);
  out.Key("base").Value(unless_opaque(pool.base));
  out.Key("capacity_bytes_per_bank").Value(unless_opaque(pool.capacity_bytes_per_bank));
  out.Key("alignment").Value(UnlessZero(pool.alignment));
  if (state.programs == nullptr) return out.Key("program_buffers").Null();
  out.Key("program_buffers").Object([&] {
    const L1Layout layout = DescribeL1(state);
    out.Key("bytes_per_core").Value(layout.latest.size());
    WriteSiteAt(out, "site", state.job->SiteOf(state.programs->facts), options);
    out.Key("headroom_bytes_per_core").Value(layout.headroom);
    out.Key("peak_bytes_per_core").Value(layout.largest.size());
    WriteSiteAt(out, "peak_site", state.job->SiteOf(state.programs->peak_facts), options);
    out.Key("peak_headroom_bytes_per_core").Value(layout.peak_headroom);
  });
}

void WriteUsedPools(JsonWriter& out, const Run& run, Options options) {
  Moment pools = AtEnd(run);
  std::erase_if(
      pools, [](const PoolState& each) { return each.pool().peak_bytes == 0 && each.programs == nullptr; });
  out.Key("pools").Objects(pools, [&](const PoolState& state) {
    WritePool(out, state, options);
    out.Key("open").Value(state.open);
    out.Key("used_bytes").Value(state.pool().used_bytes);
    out.Key("peak_bytes").Value(state.pool().peak_bytes);
    WriteHolders(out, "at_peak", GroupBySite(*state.job, state.pool().at_peak, options.grouping), options);
    WriteHolders(out, "at_measured_peak",
                 GroupBySite(*state.job, state.pool().at_measured_peak, options.grouping), options);
    out.Key("board").TextOrNull(BoardOf(*state.job, state.pool().chips));
  });
}

void WriteKernels(JsonWriter& out, const Job& job, bool loaded, Options options) {
  for (const Kernel& kernel : loaded ? job.kernels : job.unloaded_kernels) {
    out.Object([&] {
      out.Key("name").Value(kernel.name);
      out.Key("type").Value(Name(kernel.type));
      out.Key("baseline").Value(kernel.type != KernelType::kApplication);
      out.Key("bytes").Value(job.knows_kernel_sizes ? std::optional(kernel.bytes) : std::nullopt);
      out.Key("loaded").Value(loaded);
      WriteChips(out, job, kernel.chips);
      WriteSiteAt(out, "site", job.SiteOf(kernel.facts), options);
    });
  }
}

void WriteSiteChange(JsonWriter& out, const SiteChange& change, Options options) {
  const auto side = [&](const char* key, const Holder& holder) {
    if (holder.site == nullptr) return out.Key(key).Null();
    out.Key(key).Object([&] { WriteHolder(out, holder, options); });
  };
  WriteSiteAt(out, "site", change.site(), options);
  out.Key("change_bytes").Value(change.bytes());
  out.Key("tensors_changed").Value(change.TensorsDiffer());
  side("before", change.before);
  side("after", change.after);
}

}  // namespace

JsonObject Document(const std::function<void(JsonWriter&)>& members) {
  return {[members](JsonWriter& out) {
    out.Key("schema").Value(1);
    members(out);
  }};
}

void WriteSiteAt(JsonWriter& out, const char* key, const Site& site, Options options) {
  out.Key(key).Object([&] { WriteSite(out, site, options); });
}

void WriteTensorAt(JsonWriter& out, const char* key, const Tensor* tensor) {
  if (tensor == nullptr) return out.Key(key).Null();
  out.Key(key).Object([&] {
    out.Key("shape").Values(tensor->shape);
    tensor->layout.empty() ? out.Key("padded_shape").Null()
                           : out.Key("padded_shape").Values(tensor->padded_shape);
    out.Key("dtype").TextOrNull(tensor->dtype);
    out.Key("layout").TextOrNull(tensor->layout);
    out.Key("memory_layout").TextOrNull(tensor->memory_layout);
    out.Key("cores").Value(UnlessZero(tensor->cores));
    out.Key("placement").TextOrNull(tensor->placement);
    out.Key("data_bytes").Value(DataBytes(*tensor));
  });
}

void WriteFailures(JsonWriter& out, const Run& run, Options options) {
  out.Key("failures").Objects(ShownFailures(run, options), [&](const Explanation& e) {
    WriteFailure(out, e, options);
  });
}

void WriteSettings(JsonWriter& out, const Run& run) {
  for (const Kind region : kRegions) {
    out.Key(SettingName(region)).Object([&] {
      const Setting setting = FindSetting(run, region);
      out.Key("given").Value(setting.given);
      out.Key("needed").Value(setting.needed);
      out.Key("at_least").Value(setting.at_least);
    });
  }
}

void WritePeak(JsonWriter& out, const Peak& peak, Options options) {
  const bool held = peak.job != nullptr;
  out.Key("kind").Value(Name(peak.kind));
  out.Key("peak_bytes").Value(peak.bytes);
  out.Key("capacity_bytes").Value(peak.capacity_bytes);
  out.Key("quality").Value(Name(peak.bytes ? peak.quality : Quality::kUntracked));
  out.Key("pid").Value(held ? peak.job->identity.pid : std::nullopt);
  out.Key("rank").Value(held ? peak.job->identity.rank : std::nullopt);
  out.Key("time").Value(held ? std::optional(Seconds(peak.job->Unix(peak.pool->peak_time))) : std::nullopt);
  out.Key("simultaneous").Value(peak.simultaneous);
  WriteHolders(out, "holders", peak.holders, options);
}

void WriteFrame(JsonWriter& out, const Frame& frame) {
  out.Key("file").TextOrNull(frame.file);
  out.Key("short_file").TextOrNull(frame.ShortFile());
  out.Key("line").Value(UnlessZero(frame.line));
  out.Key("function").TextOrNull(frame.function);
  out.Key("source").TextOrNull(Trim(frame.source));
  out.Key("source_changed").Value(frame.changed);
  out.Key("runtime").Value(frame.runtime);
}

void WriteSite(JsonWriter& out, const Frame& frame, const std::string& scope, Role role) {
  WriteFrame(out, frame);
  out.Key("key").Value(fmt::format("{:016x}", SiteKey(frame, scope, role)));
  if (!scope.empty()) out.Key("scope").Value(scope);
  if (!Qualifier(role).empty()) out.Key("qualifier").Value(Qualifier(role));
}

void WriteSite(JsonWriter& out, const Site& site, Options options) {
  WriteSite(out, ShownFrame(site, options.grouping), site.scope, site.role);
  if (options.stacks)
    out.Key("stack").Objects(site.frames, [&](const Frame& frame) { WriteFrame(out, frame); });
}

void WriteFacts(JsonWriter& out, const Facts& facts) {
  out.Key("role").TextOrNull(Name(facts.site.role));
  out.Key("op").TextOrNull(*facts.op);
  out.Key("module").TextOrNull(*facts.module);
  WriteTensorAt(out, "tensor", facts.tensor.get());
  out.Key("label").TextOrNull(facts.label);
  out.Key("top_down").Value(facts.top_down);
}

void WriteHolders(JsonWriter& out, const char* key, std::span<const Holder> holders, Options options,
                  size_t rows) {
  out.Key(key).Objects(First(holders, rows),
                       [&](const Holder& holder) { WriteHolder(out, holder, options); });
}

void WriteTotals(JsonWriter& out, std::span<const Holder> holders) {
  const Holder total = Total(holders);
  out.Key("site_count").Value(holders.size());
  out.Key("buffer_count").Value(total.count);
  out.Key("held_bytes").Value(total.used_bytes);
}

void WriteTrace(JsonWriter& out, const Job& job, const Trace& trace, Options options) {
  out.Key("id").Value(trace.id);
  out.Key("pid").Value(job.identity.pid);
  WriteSiteAt(out, "site", job.SiteOf(trace.facts), options);
  out.Key("bytes").Value(trace.bytes());
  out.Key("counted_bytes").Value(trace.ended ? std::optional(trace.counted_bytes) : std::nullopt);
  out.Key("launches").Value(trace.ended ? std::optional(trace.launches) : std::nullopt);
  out.Key("replays").Value(trace.replays);
  out.Key("state").Value(Name(trace.state));
  out.Key("released").Value(trace.released.has_value());
}

void WriteHazard(JsonWriter& out, const FoldedHazard& folded, Options options) {
  const Job& job = *folded.job;
  const Hazard& hazard = *folded.first;
  out.Key("type").Value(Name(hazard.type));
  out.Key("kind").Value(Name(folded.pool().kind));
  WriteChips(out, job, folded.pool().chips);
  out.Key("buffer").Object(
      [&] { WriteBuffer(out, {&job, &hazard.buffer, hazard.time - hazard.buffer.time}, options); });
  WriteSiteAt(out, "site", folded.other_site(), options);
  const Trace* trace = folded.trace();
  trace != nullptr ? out.Key("trace").Object([&] { WriteTrace(out, job, *trace, options); })
                   : out.Key("trace").Null();
  out.Key("address").Value(hazard.begin);
  out.Key("bytes_per_bank").Value(Range{hazard.begin, hazard.end}.size());
  out.Key("count").Value(folded.count);
  out.Key("time").Value(Seconds(job.Unix(hazard.time)));
  out.Key("last_time").Value(Seconds(job.Unix(folded.last_time)));
  out.Key("read_afterwards").Value(folded.read);
  folded.read_at != nullptr ? WriteSiteAt(out, "read_at", *folded.read_at, options)
                            : out.Key("read_at").Null();
  out.Key("advice").Value(AdviceText(folded));
}

void WriteFailure(JsonWriter& out, const Explanation& e, Options options, size_t rows) {
  const Job& job = *e.job;
  const Failure& failure = *e.failure;
  out.Key("verdict").Value(Name(e.verdict));
  out.Key("kind").Value(Name(failure.kind));
  out.Key("pid").Value(job.identity.pid);
  out.Key("rank").Value(job.identity.rank);
  out.Key("pool").Value(failure.pool);
  WriteSiteAt(out, "site", job.SiteOf(failure.facts), options);
  out.Key("role").TextOrNull(Name(job.SiteOf(failure.facts).role));
  out.Key("op").TextOrNull(failure.op);
  out.Key("module").TextOrNull(*job.facts[failure.facts].module);
  WriteTensorAt(out, "tensor", job.facts[failure.facts].tensor.get());
  out.Key("time").Value(Seconds(job.Unix(failure.time)));
  out.Key("last_time").Value(Seconds(job.Unix(LatestTime(failure))));
  out.Key("count").Value(failure.count);
  out.Key("survived").Value(failure.survived);
  out.Key("banks").Value(
      UnlessZero(e.pool != nullptr && e.pool->capacity_bytes_per_bank > 0 ? e.pool->banks : 0));
  out.Key("requested_bytes").Value(UnlessZero(failure.requested_bytes));
  out.Key("needed_bytes").Value(WholeRequest(e));
  out.Key("requested_bytes_per_bank").Value(e.requested);
  out.Key("capacity_bytes_per_bank").Value(e.capacity);
  out.Key("free_bytes_per_bank").Value(e.free);
  out.Key("largest_free_bytes_per_bank").Value(e.largest_free);
  out.Key("short_by_bytes_per_bank").Value(e.short_by);
  out.Key("program_end").Value(UnlessZero(failure.program_end));
  out.Key("complete").Value(failure.buffers_complete);
  WriteHolders(out, "holders", e.holders, options, rows);
  const auto write_buffer = [&](const Buffer& buffer) { WritePlacement(out, job, buffer, options); };
  out.Key("blockers").Objects(First<Buffer>(e.blockers, rows), write_buffer);
  out.Key("blockers_checked").Value(e.blockers_checked);
  out.Key("own").Objects(First<Buffer>(e.own, rows), write_buffer);
  out.Key("op_needs_too_much").Value(e.op_needs_too_much);
  out.Key("traces").Objects(First<const Trace*>(e.traces, rows),
                            [&](const Trace* trace) { WriteTrace(out, job, *trace, options); });
  out.Key("advice").Objects(e.advice, [&](const Advice& advice) {
    out.Key("type").Value(Name(advice.type));
    out.Key("bytes_per_bank").Value(advice.bytes_per_bank);
    out.Key("size").Value(UnlessZero(advice.size));
    WriteTensorAt(out, "tensor", advice.tensor);
    out.Key("text").Value(AdviceText(e, advice, options.grouping));
  });
  out.Key("message").TextOrNull(failure.message);
}

JsonObject ReportJson(const Run& run, Options options, const Verdicts* verdicts) {
  return Document([&run, options, verdicts](JsonWriter& out) {
    WriteHost(out, run.snapshot);
    WriteFailures(out, run, options);
    WriteHazards(out, run, options);
    WriteTraces(out, run, options);
    const LeastMargin least = FindLeastMargin(run);
    WriteMarginAt(out, "l1_margin", least.job, least.margin, options);
    out.Key("l1_margin_exact").Value(least.exact);
    out.Key("settings").Object([&] { WriteSettings(out, run); });
    out.Key("notices").Values(Caveats(run));
    out.Key("command").TextOrNull(run.command);
    out.Key("exit_status").Value(run.exit_status);
    out.Key("complete").Value(run.unseen.empty());
    out.Key("peaks").Objects(
        kKinds, [&](Kind kind) { WritePeak(out, FindPeak(run, kind, options.grouping), options); });
    WriteRanks(out, "ranks", run, options);
    WriteUsedPools(out, run, options);
    out.Key("kernels").Array(run.jobs, [&](const Job& job) {
      for (const bool loaded : {true, false}) WriteKernels(out, job, loaded, options);
    });
    if (verdicts == nullptr) return;
    if (const std::optional<MarginResult>& margin = verdicts->margin) {
      out.Key("min_l1_margin").Object([&] {
        out.Key("limit_bytes_per_core").Value(margin->limit_bytes);
        out.Key("under").Value(margin->under() || margin->within() ? std::optional(margin->under())
                                                                   : std::nullopt);
      });
    }
    out.Key("budgets").Objects(verdicts->budgets, [&](const BudgetResult& result) {
      WritePeak(out, result.peak, options);
      out.Key("limit_bytes").Value(result.budget.limit_bytes);
      out.Key("over").Value(result.over() || result.within() ? std::optional(result.over()) : std::nullopt);
    });
  });
}

JsonObject FailuresJson(const Run& run, Options options, const std::string& notice) {
  std::vector<std::string> notices = Caveats(run);
  if (!notice.empty()) notices.push_back(notice);
  return Document([&run, options, notices](JsonWriter& out) {
    WriteFailures(out, run, options);
    WriteHazards(out, run, options);
    uint64_t dropped = 0;
    for (const Job& job : run.jobs) dropped += job.losses.dropped_failures;
    out.Key("dropped_failures").Value(dropped);
    WriteRanks(out, "ranks", run, options);
    out.Key("notices").Values(notices);
  });
}

JsonObject LeaksJson(const LeakSearch& search, Options options) {
  return Document([&search, options](JsonWriter& out) {
    out.Key("certain").Value(search.certain);
    out.Key("notices").Values(search.doubts);
    out.Key("leaks").Objects(search.leaks, [&](const Leak& leak) {
      WriteHolder(out, leak.holder, options);
      out.Key("may_be_load").Value(leak.may_be_load);
      out.Key("advice").TextOrNull(leak.holder.site->role == Role::kProgramCache
                                       ? "The program cache holds these buffers. " + CacheCures(leak.kind)
                                       : "");
      out.Key("reason").Value(Name(leak.reason));
      out.Key("kind").Value(Name(leak.kind));
      out.Key("pid").Value(leak.job->identity.pid);
      out.Key("bytes_per_second").Value(leak.bytes_per_second);
      out.Key("oldest_age_seconds")
          .Value(leak.oldest_age ? std::optional(Seconds(*leak.oldest_age)) : std::nullopt);
    });
  });
}

JsonObject BuffersJson(const BufferSelection& selection, Options options, size_t limit,
                       const Groups* groups) {
  return Document([&selection, options, limit, groups](JsonWriter& out) {
    if (groups != nullptr) {
      out.Key("highest_is_lower_bound").Value(!groups->knows_highest);
      out.Key("groups").Array(kKinds, [&](Kind kind) {
        for (const Group& group : groups->of_kind[kind]) out.Object([&] { WriteGroup(out, group, kind); });
      });
    }
    out.Key("count").Value(selection.buffers.size());
    out.Key("sites").Array(kKinds, [&](Kind kind) {
      for (const Holder& holder : selection.holders[kind]) {
        out.Object([&] {
          WriteHolder(out, holder, options);
          out.Key("kind").Value(Name(kind));
        });
      }
    });
    out.Key("buffers").Objects(First<LiveBuffer>(selection.buffers, limit),
                               [&](const LiveBuffer& live) { WriteBuffer(out, live, options); });
  });
}

JsonObject OpsJson(const Run& run, std::span<const OpRow> rows, Options options, const Moment* moment) {
  return Document([&run, rows, options, moment](JsonWriter& out) {
    const LeastMargin least = FindLeastMargin(run);
    WriteMarginAt(out, "l1_margin", least.job, least.margin, options);
    out.Key("notices").Values(Caveats(run));
    if (rows.empty() && !KnowsLaunches(run)) return out.Key("ops").Null();
    out.Key("ops").Objects(rows, [&](const OpRow& row) { WriteOp(out, row, options); });
    if (moment == nullptr) return;
    if (moment->empty()) return out.Key("buffers").Null();
    out.Key("buffers").Objects(SelectBuffers(*moment).buffers,
                               [&](const LiveBuffer& live) { WriteBuffer(out, live, options); });
  });
}

JsonObject MapJson(const Moment& moment, std::optional<Kind> kind, Options options) {
  return Document([pools = PoolsToMap(moment, kind), options](JsonWriter& out) {
    out.Key("pools").Objects(pools, [&](const PoolState& state) {
      const Range range = AddressRange(state.pool());
      const FreeSpace space = MeasureFreeSpace(range, state.buffers);
      WritePool(out, state, options);
      out.Key("free_bytes_per_bank").Value(space.total);
      out.Key("largest_free_bytes_per_bank").Value(space.largest);
      WriteHolders(out, "holders", GroupBySite(*state.job, state.buffers, options.grouping), options);
      out.Key("traced").Objects(TracedRanges(state), [&](const TracedRange& range) {
        out.Key("address").Value(range.written->begin);
        out.Key("bytes_per_bank").Value(Range{range.written->begin, range.written->end}.size());
        out.Key("trace").Value(range.trace->id);
        WriteSiteAt(out, "site", state.job->SiteOf(range.written->facts), options);
      });
      out.Key("holes").Objects(Holes(range, state.buffers), [&](const Range& hole) {
        out.Key("address").Value(hole.begin);
        out.Key("bytes_per_bank").Value(hole.size());
      });
    });
  });
}

JsonObject DiffJson(const std::vector<PeakChange>& changes, Options options, const Allowance* allowance) {
  return Document([&changes, options, allowance](JsonWriter& out) {
    out.Key("peaks").Objects(changes, [&](const PeakChange& change) {
      const std::optional<Bytes> before = change.before.bytes, after = change.after.bytes;
      out.Key("kind").Value(Name(change.after.kind));
      out.Key("before_bytes").Value(before);
      out.Key("after_bytes").Value(after);
      const auto rank = [](const Peak& peak) {
        return peak.job != nullptr ? peak.job->identity.rank : std::nullopt;
      };
      out.Key("before_rank").Value(rank(change.before));
      out.Key("after_rank").Value(rank(change.after));
      out.Key("change_bytes")
          .Value(before && after ? std::optional<int64_t>(*after - *before) : std::nullopt);
      if (allowance != nullptr) out.Key("over").Value(RoseBeyond(change, *allowance));
      std::vector<SiteChange> sites = change.sites;
      if (options.unchanged_sites) std::ranges::copy(change.unchanged_sites, std::back_inserter(sites));
      out.Key("sites").Objects(sites, [&](const SiteChange& site) { WriteSiteChange(out, site, options); });
      out.Key("unchanged_sites").Value(change.unchanged_sites.size());
    });
  });
}

}  // namespace ttmem
