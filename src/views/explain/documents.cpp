#include "views/explain/documents.h"

#include "analysis/settings.h"
#include "views/explain/ranks.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

using Options = const ExplainOptions&;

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
