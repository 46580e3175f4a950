#include "store/brief_record.h"

#include <algorithm>
#include <map>

#include "codec/codec.h"

namespace ttmem {
namespace {

// Each step gives up what the steps before it did, too.
enum class Cut : uint8_t { kBuffers, kFailuresBuffers, kTimeline, kUnnamedFacts, kSmallHolders, kAllDetail };

constexpr size_t kHoldersKept = 100;

// Copies no long list that the cut gives up.
Job WithoutLists(const Job& job, Cut cut) {
  // This names every field, so that a new one cannot be left out unnoticed.
  const auto& [id, run_id, identity, state, quality, started, started_unix, as_of, ended_by, chips, pools,
               footprints, chip_peaks, facts, buffers, programs, kernels, unloaded_kernels, failures,
               timeline, losses, knows_traces, traces, hazards, hazard_counts, knows_launches, ops,
               knows_kernel_sizes, knows_uses, attached, source] = job;
  Job brief = {id,    run_id,   identity, state, quality,    started,   started_unix,
               as_of, ended_by, chips,    {},    footprints, chip_peaks};
  brief.losses = losses;
  brief.losses.buffers_dropped = !buffers.empty();
  brief.knows_traces = knows_traces;
  brief.hazard_counts = hazard_counts;
  brief.knows_launches = knows_launches && cut != Cut::kAllDetail;
  brief.knows_kernel_sizes = knows_kernel_sizes;
  brief.knows_uses = knows_uses;
  brief.attached = attached;
  brief.source = source;
  if (cut < Cut::kUnnamedFacts) {
    brief.ops = ops;
  } else {
    for (const Op& op : ops) brief.losses.unlisted_launches += op.launches;
  }
  if (cut == Cut::kAllDetail) {
    brief.losses.dropped_failures = FailureCount(job);
    brief.losses.dropped_traces += traces.size();
    return brief;
  }
  brief.pools = pools;
  for (Pool& pool : brief.pools) pool.at_measured_peak = std::vector<Share>();
  brief.programs = programs;
  brief.kernels = kernels;
  brief.unloaded_kernels = unloaded_kernels;
  brief.traces = traces;
  brief.hazards = hazards;
  for (Trace& trace : brief.traces) {
    if (cut >= Cut::kFailuresBuffers) trace.written = std::vector<Written>();
  }
  if (cut < Cut::kTimeline) brief.timeline = timeline;
  if (cut < Cut::kUnnamedFacts) brief.facts = facts;
  for (const Failure& failure : failures) {
    Failure& kept = brief.failures.emplace_back(failure);
    if (cut < Cut::kFailuresBuffers) continue;
    kept.buffers = std::vector<Buffer>();
    kept.buffers_complete = false;
  }
  return brief;
}

// The rest become one holder whose site is unknown, so that the sum is still the peak.
void KeepLargestHolders(std::vector<Share>& shares) {
  if (shares.size() <= kHoldersKept) return;
  std::sort(shares.begin(), shares.end(), [](auto& a, auto& b) { return a.used_bytes > b.used_bytes; });
  Share rest;
  for (size_t place = kHoldersKept; place < shares.size(); ++place) {
    rest.count += shares[place].count;
    rest.used_bytes += shares[place].used_bytes;
  }
  shares.resize(kHoldersKept);
  shares.push_back(rest);
}

void KeepNamedFacts(const std::vector<Facts>& all, Job& brief) {
  std::map<FactsId, FactsId> ids = {{0, 0}};
  ForEachFactsId(brief, [&](FactsId& id) {
    const auto [entry, added] = ids.try_emplace(id, brief.facts.size());
    if (added) brief.facts.push_back(all[id]);
    id = entry->second;
  });
}

const char* WhatIsGone(Cut cut) {
  if (cut == Cut::kAllDetail) return "pools, buffers, sites or failures";
  if (cut == Cut::kSmallHolders) return "lists of buffers, its timeline or its smaller holders";
  return cut >= Cut::kTimeline ? "lists of buffers or its timeline" : "list of buffers";
}

Job Brief(const Job& job, Cut cut) {
  Job brief = WithoutLists(job, cut);
  if (cut == Cut::kSmallHolders) {
    for (Pool& pool : brief.pools) KeepLargestHolders(pool.at_peak);
    brief.unloaded_kernels.clear();
  }
  if (cut >= Cut::kUnnamedFacts) KeepNamedFacts(job.facts, brief);
  std::string& notice = brief.losses.notice;
  notice.append(notice.empty() ? "" : "; ")
      .append("the history had no room for this job's ")
      .append(WhatIsGone(cut));
  return brief;
}

}  // namespace

std::string EncodeWithin(const Job& job, size_t limit) {
  constexpr size_t kLeastBufferBytes = 8;
  if (job.buffers.size() * kLeastBufferBytes <= limit) {
    if (std::string record = Encode(job); record.size() <= limit) return record;
  }
  for (const Cut cut :
       {Cut::kBuffers, Cut::kFailuresBuffers, Cut::kTimeline, Cut::kUnnamedFacts, Cut::kSmallHolders}) {
    if (std::string record = Encode(Brief(job, cut)); record.size() <= limit) return record;
  }
  return Encode(Brief(job, Cut::kAllDetail));
}

}  // namespace ttmem
