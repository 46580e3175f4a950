#include "views/explain/json.h"

#include <fmt/core.h>

#include "analysis/settings.h"
#include "base/text.h"
#include "views/explain/text.h"

namespace ttmem {
namespace {

using Options = const ExplainOptions&;

}  // namespace

void WriteHolder(JsonWriter& out, const Holder& holder, Options options) {
  WriteSiteAt(out, "site", *holder.site, options);
  out.Key("role").TextOrNull(Name(holder.site->role));
  out.Key("count").Value(holder.count);
  out.Key("used_bytes").Value(holder.used_bytes);
  out.Key("op").TextOrNull(Common(holder, &Facts::op));
  out.Key("module").TextOrNull(Common(holder, &Facts::module));
  out.Key("tensors").Objects(First<TensorShare>(holder.tensors, kMostTensorsListed),
                             [&](const TensorShare& share) {
                               WriteTensorAt(out, "tensor", share.tensor);
                               out.Key("count").Value(share.count);
                               out.Key("used_bytes").Value(share.used_bytes);
                             });
  const std::span<const Frame* const> passed = holder.passed;
  const auto write_frame = [&](const Frame* frame) { WriteSite(out, *frame, ""); };
  passed.empty() ? out.Key("through").Null()
                 : out.Key("through").Object([&] { write_frame(passed.front()); });
  out.Key("wrappers").Objects(passed.subspan(!passed.empty()), write_frame);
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
  out.Key("top_down").Value(facts.known_top_down());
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

}  // namespace ttmem
