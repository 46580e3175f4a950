// Migrates the records of run file 1 and history 1. What they share with today's is read as today's are.
#include <map>

#include "codec/fields.h"

namespace ttmem::codec {
namespace {

json Take(json& object, const char* name) {
  json value = std::move(object[name]);
  object.erase(name);
  return value;
}

// Each site is the facts of the same number. Labels, which buffers had for themselves, come after those.
class FactsOfSites {
 public:
  explicit FactsOfSites(const json& sites) {
    for (const json& site : sites) {
      std::vector<Frame> frames;
      Read(site.value("frames", json::array()), frames);
      for (Frame& frame : frames) frame.source = MaskSecretsInSource(frame.source);
      all.push_back({.site = {Stack(frames), site.value("scope", "")}});
    }
  }

  std::vector<Buffer> Buffers(const json& rows) {
    std::vector<Buffer> buffers;
    for (const json& row : rows) {
      Buffer& buffer =
          buffers.emplace_back(Buffer{row.at(0), row.at(1), row.at(2), row.at(3), row.at(4), row.at(5)});
      if (row.size() <= 6) continue;
      const auto [labelled, added] = labelled_.try_emplace({buffer.facts, row[6]}, all.size());
      if (added) all.push_back({.site = all.at(buffer.facts).site, .label = row[6]});
      buffer.facts = labelled->second;
    }
    return buffers;
  }

  std::vector<Facts> all;

 private:
  std::map<std::pair<FactsId, std::string>, FactsId> labelled_;
};

// It had the low and the high of each equal step, and nothing of effort: a rise or a fall stands for that.
Timeline ReadTimeline(const json& from) {
  Timeline timeline{.start = from.value("start", Nanos{0}), .interval = from.value("step", Nanos{0})};
  timeline.counts_effort = false;
  for (const auto& [name, list] : {std::pair("pools", &Step::pools), std::pair("sites", &Step::sites)}) {
    for (const json& series : from.value(name, json::array())) {
      const std::vector<Bytes> low = series.at("low"), high = series.at("high");
      timeline.steps.resize(std::max(timeline.steps.size(), low.size()));
      Bytes before = 0;
      for (size_t i = 0; i < low.size(); ++i) {
        const Bytes top = high.at(i), after = i + 1 < low.size() ? low[i + 1] : low[i];
        if (top == before && after == before) continue;
        Step& step = timeline.steps[i];
        (step.*list).push_back({series.at("pool"), series.at("site"), before, after, low[i], top});
        if (list == &Step::sites && top > before)
          step.effort = step.effort + Effort{1, 0, top > after ? 1U : 0U, top - std::min(top, after)};
        before = after;
      }
    }
  }
  for (size_t i = 0; i < timeline.steps.size(); ++i) {
    Step& step = timeline.steps[i];  // Any overflow is Validate()'s to find.
    step.first = step.last = static_cast<Nanos>(timeline.start + i * timeline.interval);
  }
  return timeline;
}

}  // namespace

Job ReadFirstVersion(json record) {
  FactsOfSites facts(Take(record, "sites"));
  const json buffers = Take(record, "buffers"), timeline = Take(record, "timeline");
  std::vector<json> at_peaks, at_failures;
  for (const char* list : {"pools", "programs", "kernels", "unloaded_kernels", "failures"}) {
    if (!record.contains(list)) record[list] = json::array();
    for (json& entry : record[list]) {
      for (const auto& [former, name] : {std::pair("site", "facts"), std::pair("peak_site", "peak_facts"),
                                         std::pair("limit", "program_ceiling")}) {
        if (entry.contains(former)) entry[name] = Take(entry, former);
      }
    }
  }
  for (json& pool : record["pools"]) at_peaks.push_back(Take(pool, "at_peak"));
  for (json& failure : record["failures"]) at_failures.push_back(Take(failure, "buffers"));

  Job job;
  Read(record, job);
  job.buffers = facts.Buffers(buffers);
  if (!timeline.is_null()) job.timeline = ReadTimeline(timeline);
  for (size_t i = 0; i < job.pools.size(); ++i) {
    for (const json& share : at_peaks[i])
      job.pools[i].at_peak.push_back({share.at("site"), share.at("count"), share.at("used_bytes")});
  }
  for (size_t i = 0; i < job.failures.size(); ++i) {
    Failure& failure = job.failures[i];
    failure.buffers = facts.Buffers(at_failures[i]);
    if (failure.cause == FailureCause::kTraceRegion)
      failure.trace_region_bytes = std::exchange(failure.program_ceiling, 0);
  }
  for (const json& sums : record.value("shared_peaks", json::array())) {
    PerKind<Bounds>& peaks = job.chip_peaks.emplace_back();
    for (const Kind kind : kKinds) {
      const Bytes sum = sums.at(static_cast<size_t>(kind));
      peaks[kind] = {sum, job.losses.missed_events == 0 ? sum : UINT64_MAX};
    }
  }
  if (job.state != JobState::kRunning) job.ended_by = job.as_of;
  job.facts = std::move(facts.all);
  return job;
}

}  // namespace ttmem::codec
