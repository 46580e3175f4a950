#include "analysis/buffers.h"

#include <fnmatch.h>

#include <algorithm>

namespace ttmem {
namespace {

bool Contains(const std::string& text, const std::string& pattern) {
  return !text.empty() && (text.find(pattern) != std::string::npos ||
                           fnmatch(('*' + pattern + '*').c_str(), text.c_str(), 0) == 0);
}

}  // namespace

std::vector<bool> MatchingFacts(const Job& job, const std::string& pattern) {
  std::vector<bool> matching;
  matching.reserve(job.facts.size());
  for (const Facts& facts : job.facts) {
    const Site& site = facts.site;
    matching.push_back(pattern.empty() || Contains(site.scope, pattern) || Contains(facts.label, pattern) ||
                       Contains(*facts.op, pattern) || Contains(*facts.module, pattern) ||
                       std::any_of(site.frames.begin(), site.frames.end(), [&](const Frame& frame) {
                         return Contains(frame.file + ':' + std::to_string(frame.line), pattern) ||
                                Contains(frame.function, pattern);
                       }));
  }
  return matching;
}

BufferSelection SelectBuffers(const Moment& moment, const BufferQuery& query, const Grouping& grouping) {
  BufferSelection selection;
  std::map<const Job*, std::vector<bool>> matching_by_job;
  for (const PoolState& state : moment) {
    if (query.kind && state.pool().kind != *query.kind) continue;
    std::vector<bool>& matching = matching_by_job[state.job];
    if (matching.empty()) matching = MatchingFacts(*state.job, query.match);
    for (const Buffer& buffer : state.buffers) {
      const LiveBuffer live{state.job, &buffer, state.time - buffer.time};
      if (live.used_bytes() < query.min_used_bytes || live.age < query.min_age) continue;
      if (matching[buffer.facts]) selection.buffers.push_back(live);
    }
  }

  for (const Kind kind : kKinds) {
    Tally tally(grouping);
    for (const LiveBuffer& live : selection.buffers) {
      if (live.pool().kind == kind) tally.Add(*live.job, *live.buffer);
    }
    selection.holders[kind] = tally.LargestFirst();
  }

  if (query.order != BufferQuery::Order::kAddress) {
    const bool by_size = query.order == BufferQuery::Order::kSize;
    std::stable_sort(selection.buffers.begin(), selection.buffers.end(),
                     [&](const LiveBuffer& a, const LiveBuffer& b) {
                       return by_size ? a.used_bytes() > b.used_bytes() : a.age > b.age;
                     });
  }
  return selection;
}

}  // namespace ttmem
