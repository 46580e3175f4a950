#include "views/page/job_part.h"

#include <algorithm>

#include "analysis/course.h"
#include "analysis/layout.h"
#include "analysis/ops.h"
#include "base/units.h"
#include "views/explain/json.h"
#include "views/explain/text.h"
#include "views/export/labels.h"
#include "views/words.h"

namespace ttmem {
namespace {

constexpr size_t kMostRows = 20'000, kMostSeries = 5, kMostHazards = 20, kMostTraces = 50;
// A page that can ask for more opens faster with less. No browser draws more than the second without lag.
constexpr size_t kMostServed = 20'000, kMostEmbedded = 150'000;

template <typename Row, typename Size>
void KeepLargest(std::vector<Row>& rows, size_t most, Size size) {
  std::ranges::stable_sort(rows, std::greater(), size);
  rows.resize(std::min(rows.size(), most));
}

}  // namespace

std::string Room::Fill(size_t most_rows, const std::function<void(JsonWriter&, size_t rows)>& members) {
  const size_t share = bytes_ / std::max<size_t>(parts_, 1);
  parts_ -= parts_ > 0;
  // No row takes under ten bytes.
  for (size_t rows = std::clamp<size_t>(share / 10, 1, most_rows);;) {
    std::string text = PageObject([&](JsonWriter& out) { members(out, rows); });
    if (text.size() <= share || rows == 1) {
      bytes_ -= std::min(bytes_, text.size());
      return text;
    }
    rows = std::max<size_t>(1, rows * share / text.size() * 9 / 10);
  }
}

std::string JobPart::Scenes(PoolId pool) const {
  const Story& story = shared_.story;
  const auto draw = [&](StepId from, StepId to, size_t rows) {
    return story.Draw(job_, pool, from, to, rows);
  };
  const Scene outline = draw(0, kNone, kMostServed);
  const StepId peak = std::ranges::max(outline.moments, {}, &Scene::Moment::used_bytes).step;
  const size_t steps = story.end_step(job_) - story.first_step(job_);
  return shared_.scenes.Fill(shared_.served ? kMostServed : kMostEmbedded, [&](JsonWriter& out, size_t rows) {
    const auto outline_of = [&](size_t most) {
      return most >= std::max(outline.moments.size(), outline.blocks.size()) ? outline : draw(0, kNone, most);
    };
    // Only some of a job's steps are one pool's, but hardly under a tenth.
    const bool may_fit = !outline.whole && rows > kMostServed && steps < 10 * rows;
    std::vector scenes{may_fit ? draw(0, kNone, rows) : outline_of(rows)};
    if (!scenes[0].whole && !shared_.served) {
      // The room goes to the steps around the peak, beside an outline of the rest.
      const auto reach = static_cast<StepId>(rows / 4);
      const StepId to =
          std::min(std::max(peak, story.first_step(job_) + reach) + reach, story.end_step(job_));
      scenes = {outline_of(rows / 2), draw(to - std::min(to, 2 * reach), to, 2 * reach + 1)};
    }
    out.Key("scenes").Objects(
        scenes, [&](const Scene& scene) { story.WriteScene(out, job_, pool, scene, shared_.tables); });
  });
}

void JobPart::Write(JsonWriter& out, const JobChoice& choice,
                    const std::map<PoolId, std::string>& scenes) const {
  const ExplainOptions options{.grouping = shared_.grouping};
  out.Key("id").Value(job_.id);
  out.Key("title").Value(JobLabel(job_));
  out.Key("identity").Object([&] { WriteIdentity(out, job_.identity); });
  out.Key("tracked").Value(job_.source == SourceType::kLedger);
  out.Key("state").Value(StateName(job_.state));
  out.Key("started").Value(Seconds(job_.started_unix));
  out.Key("has_ops").Value(shared_.story.has_ops(job_));
  out.Key("failure_count").Value(FailureCount(job_));
  WritePositionAt(out, "end", job_.as_of);
  out.Key("failures").Objects(choice.failures, [&](const Failure* failure) {
    WriteFailure(out, Explain(job_, *failure, shared_.grouping));
  });
  out.Key("pools").Objects(choice.pools, [&](PoolId pool) {
    WritePool(out, pool);
    out.Key("drawn").Plain(scenes.contains(pool) ? scenes.at(pool) : "null");
  });

  // The first hazards, since they may have caused the rest, and the latest traces.
  const std::vector<FoldedHazard> hazards = FoldHazards(job_, shared_.grouping);
  out.Key("hazards").Plain(shared_.lists.Fill(kMostHazards, [&](JsonWriter& list, size_t rows) {
    list.Key("count").Value(hazards.size());
    list.Key("rows").Objects(std::span(hazards).first(std::min(rows, hazards.size())), [&](auto& hazard) {
      WriteHazard(list, hazard, options);
      list.Key("headline").Value(Headline(hazard));
    });
  }));
  out.Key("traces").Plain(shared_.lists.Fill(kMostTraces, [&](JsonWriter& list, size_t rows) {
    list.Key("count").Value(job_.traces.size());
    list.Key("rows").Objects(std::span(job_.traces).last(std::min(rows, job_.traces.size())),
                             [&](const Trace& trace) { WriteTrace(list, job_, trace, options); });
  }));
  out.Key("ops").Plain(
      shared_.lists.Fill(kMostRows, [&](JsonWriter& list, size_t rows) { WriteOps(list, rows); }));
}

void JobPart::WritePositionAt(JsonWriter& out, const char* key, Nanos time) const {
  shared_.story.WritePosition(out.Key(key), job_, time);
}

void JobPart::WritePool(JsonWriter& out, PoolId id) const {
  const Pool& pool = job_.pools[id];
  const Range range = AddressRange(pool);
  out.Key("id").Value(id);
  out.Key("kind").Value(Name(pool.kind));
  out.Key("group").Value(pool.group);
  out.Key("chips").Value(ChipsLabel(job_, id));
  out.Key("chip_keys").Array(pool.chips, [&](uint32_t chip) {
    out.Value(ChipKey(job_.id, job_.chips[chip]));
  });
  out.Key("open").Value(!pool.closed);
  out.Key("banks").Value(pool.banks);
  pool.opaque ? out.Key("range").Null() : out.Key("range").Row(range.begin, range.end);
  out.Key("used").Value(pool.used_bytes);
  out.Key("peak").Value(pool.peak_bytes);
  WritePositionAt(out, "opened", pool.opened);
  WritePositionAt(out, "closed", pool.closed.value_or(job_.as_of));
  WritePositionAt(out, "peaked", pool.peak_time);
  const std::vector<Share> at_end = SharesOf(AtEnd(job_, id).buffers);
  for (const auto& [key, shares] : {std::pair("at_peak", &pool.at_peak), std::pair("at_end", &at_end)}) {
    out.Key(key).Plain(shared_.lists.Fill(
        kMostRows, [&, &all = *shares](JsonWriter& list, size_t rows) { WriteShares(list, all, rows); }));
  }
  out.Key("overlays").Plain(shared_.lists.Fill(kMostRows, [&](JsonWriter& list, size_t rows) {
    WriteOverlays(list, id, rows);
  }));
  out.Key("timeline").Object([&] { WriteTimeline(out, id); });
}

// What the ledger itself keeps of the past, for a pool with no events: its highs, and its largest lines'.
void JobPart::WriteTimeline(JsonWriter& out, PoolId pool) const {
  const std::vector<Bytes> total = ChartHighs(job_, PoolCourse(job_, pool));
  SiteGroups groups(shared_.tables.grouping());
  std::vector<Course> courses = SiteCourses(job_, [&](PoolId its_pool, FactsId facts) {
    return its_pool == pool ? std::optional(groups.Of(job_.SiteOf(facts))) : std::nullopt;
  });
  KeepLargest(courses, kMostSeries,
              [](const Course& course) { return std::ranges::max(course.points, {}, &Point::high).high; });

  out.Key("start").Value(Seconds(job_.timeline.start - job_.started));
  out.Key("step").Value(Seconds(ChartInterval(job_)));
  out.Key("high").Values(total);
  out.Key("sites").Objects(courses, [&](const Course& course) {
    // Within a step, stacks may have had their highs at different moments.
    std::vector<Bytes> high = ChartHighs(job_, course);
    for (size_t i = 0; i < high.size(); ++i) high[i] = std::min(high[i], total[i]);
    out.Key("facts").Value(FactsOf(course.facts));
    out.Key("high").Values(high);
  });
}

// The addresses that have had two owners, and those that traces write to.
void JobPart::WriteOverlays(JsonWriter& out, PoolId id, size_t rows) const {
  struct Overlay {
    const Trace* trace;  // Null for a hazard.
    Range range;
    Nanos from, to;
    FactsId facts;
  };
  const Pool& pool = job_.pools[id];
  std::vector<Overlay> all;
  for (const Hazard& hazard : job_.hazards) {
    if (hazard.buffer.pool != id) continue;
    all.push_back({nullptr, {hazard.begin, hazard.end}, hazard.time, hazard.last_time, hazard.other_facts});
  }
  for (const Trace& trace : job_.traces) {
    if (trace.group != pool.group || !trace.ended) continue;
    for (const auto& [kind, begin, end, facts, by_program] : trace.written) {
      if (kind != pool.kind) continue;
      all.push_back({&trace, {begin, end}, *trace.ended, trace.released.value_or(job_.as_of), facts});
    }
  }
  out.Key("count").Value(all.size());
  KeepLargest(all, rows,
              [](const Overlay& each) { return std::pair(each.trace == nullptr, each.range.size()); });
  out.Key("rows").Objects(all, [&](const Overlay& each) {
    out.Key("trace").Value(each.trace != nullptr ? std::optional(each.trace->id) : std::nullopt);
    out.Key("range").Row(each.range.begin, each.range.end);
    WritePositionAt(out, "from", each.from);
    WritePositionAt(out, "to", each.to);
    out.Key("facts").Value(FactsOf(each.facts));
  });
}

void JobPart::WriteFailure(JsonWriter& out, const Explanation& why) const {
  const Failure& failure = *why.failure;
  out.Key("headline").Value(Headline(why));
  out.Key("facts").Value(FactsOf(failure.facts));
  out.Key("blocker_count").Value(why.blockers.size());
  WritePositionAt(out, "at", LatestTime(failure));
  const Range range = why.pool != nullptr && !why.pool->opaque ? PoolRange(why) : Range{};
  range.size() == 0 ? out.Key("range").Null() : out.Key("range").Row(range.begin, range.end);
  // The lists below have its holders and blockers.
  out.Key("why").Plain(shared_.lists.Fill(
      1, [&](JsonWriter& its, size_t) { ttmem::WriteFailure(its, why, {.grouping = shared_.grouping}, 0); }));
  const std::vector<Share> shares = SharesOf(failure.buffers);
  out.Key("held").Plain(shared_.lists.Fill(kMostRows, [&](JsonWriter& list, size_t rows) {
    WriteBuffers(list, "blockers", why.blockers, rows);
    WriteShares(list, shares, rows);
    WriteBuffers(list, "buffers", failure.buffers, rows);
  }));
}

// In order of their first launch; if not all fit, the tightest.
void JobPart::WriteOps(JsonWriter& out, size_t rows) const {
  std::map<uint32_t, PoolId> l1_of_group;
  for (PoolId id = 0; id < job_.pools.size(); ++id) {
    if (job_.pools[id].kind == Kind::kL1 && !job_.pools[id].opaque) l1_of_group[job_.pools[id].group] = id;
  }
  const std::vector<OpRow> all = RowsOf(job_, {.by_mesh = true}, shared_.tables.grouping());
  std::vector<const Op*> ops;
  for (const OpRow& row : all) {
    if (l1_of_group.contains(job_.programs[row.op.extent].group)) ops.push_back(&row.op);
  }
  out.Key("count").Value(ops.size());
  KeepLargest(ops, rows,
              [](const Op* op) { return op->least.known() ? -op->least.bytes_per_core : INT64_MIN; });
  std::ranges::sort(ops);
  out.Key("rows").Objects(ops, [&](const Op* op) {
    const PoolId id = l1_of_group[job_.programs[op->extent].group];
    const Pool& l1 = job_.pools[id];
    out.Key("facts").Value(FactsOf(op->facts));
    out.Key("pool").Value(id);
    out.Key("group").Value(l1.group);
    out.Key("capacity").Value(l1.capacity_bytes_per_bank);
    out.Key("launches").Value(op->launches);
    out.Key("program").Value(op->program_bytes_per_core);
    out.Key("temporaries").Value(op->temporary_l1_bytes / l1.banks);
    out.Key("tensors").Value((op->l1_bytes - std::min(op->l1_bytes, op->temporary_l1_bytes)) / l1.banks);
    out.Key("margin").Value(op->least.known() ? std::optional(op->least.bytes_per_core) : std::nullopt);
    out.Key("step").Value(op->least.known() ? std::optional(shared_.story.StepAt(job_, op->least.time))
                                            : std::nullopt);
  });
}

std::vector<Share> JobPart::SharesOf(std::span<const Buffer> buffers) const {
  std::map<FactsId, Share> by_facts;
  for (const Buffer& buffer : buffers) {
    Share& share = by_facts[buffer.facts];
    share = {buffer.facts, share.count + 1, share.used_bytes + job_.UsedBytes(buffer)};
  }
  std::vector<Share> shares;
  shares.reserve(by_facts.size());
  for (const auto& [facts, share] : by_facts) shares.push_back(share);
  return shares;
}

void JobPart::WriteShares(JsonWriter& out, std::vector<Share> shares, size_t rows) const {
  Bytes used = 0;
  for (const Share& share : shares) used += share.used_bytes;
  out.Key("used").Value(used);
  KeepLargest(shares, rows, &Share::used_bytes);
  out.Key("shares").Array(
      shares, [&](const Share& share) { out.Row(FactsOf(share.facts), share.count, share.used_bytes); });
}

void JobPart::WriteBuffers(JsonWriter& out, const char* key, std::vector<Buffer> buffers, size_t rows) const {
  KeepLargest(buffers, rows, &Buffer::bytes_per_bank);
  out.Key(key).Array(buffers, [&](const Buffer& buffer) {
    out.Row(FactsOf(buffer.facts), buffer.address, buffer.bytes_per_bank);
  });
}

}  // namespace ttmem
