#include "analysis/settings.h"

#include <algorithm>

#include "base/numbers.h"
#include "model/address_space.h"

namespace ttmem {
namespace {

// The runtime gives each bank its share of trace_region_size, rounded up to this.
constexpr Bytes kTraceBankStep = 8192;
constexpr Bytes kTraceSizeStep = 1024;  // The smallest page of a trace.

// The most that the live traces came to, with one that was refused.
Bytes HighestTraceSum(const Job& job, uint32_t group) {
  std::vector<Stay> stays;
  for (const Trace& trace : job.traces) {
    if (trace.group != group || !trace.ended) continue;
    const Nanos until =
        trace.state == TraceState::kFailed ? *trace.ended : trace.released.value_or(INT64_MAX);
    stays.push_back({*trace.ended, until, trace.counted_bytes});
  }
  return HighestSum(stays);
}

// Traces that are stored in DRAM for want of a region leave no reach, so they count as if side by side.
Bytes TraceBytesPerBank(const Job& job, const Pool& region) {
  std::vector<Stay> stays;
  for (const Trace& trace : job.traces) {
    if (trace.group == region.group && trace.ended)
      stays.push_back({*trace.ended, trace.released.value_or(INT64_MAX), trace.used_bytes / region.banks});
  }
  return std::max(region.reach_bytes_per_bank, HighestSum(stays));
}

// Where a refused buffer would have ended, had the region gone on. L1_SMALL fills from the top.
Bytes ReachOfRefused(const Pool& region, const Failure& failure) {
  const Range range = AddressRange(region);
  Bytes taken = 0;
  if (!failure.buffers.empty()) {
    taken = region.kind == Kind::kL1Small ? range.end - failure.buffers.front().address
                                          : AddressRange(failure.buffers.back()).end - range.begin;
  }
  return taken + failure.requested_bytes_per_bank;
}

}  // namespace

std::string_view SettingName(Kind region) {
  return region == Kind::kTrace ? "trace_region_size" : "l1_small_size";
}

Setting FindSetting(const Job& job, const Pool& region) {
  Setting setting{.given = region.given_size, .at_least = job.quality != Quality::kExact};
  if (!region.given_size || (region.kind == Kind::kTrace && !job.knows_traces)) return setting;
  Bytes per_bank = region.kind == Kind::kTrace ? TraceBytesPerBank(job, region) : region.reach_bytes_per_bank;
  for (const Failure& failure : job.failures) {
    if (!failure.pool || job.pools[*failure.pool].group != region.group) continue;
    const bool of_region = failure.kind == region.kind;
    if (of_region && failure.cause == FailureCause::kOutOfMemory)
      per_bank = std::max(per_bank, ReachOfRefused(region, failure));
    setting.at_least = setting.at_least || of_region || !failure.survived;
  }
  if (region.kind == Kind::kL1Small) {
    setting.needed = RoundUp(per_bank, region.alignment);
  } else {
    const Bytes for_banks =
        per_bank == 0 ? 0
                      : (RoundUp(per_bank, kTraceBankStep) - kTraceBankStep) * region.banks + kTraceSizeStep;
    setting.needed = std::max(HighestTraceSum(job, region.group), for_banks);
    setting.at_least = setting.at_least || job.losses.dropped_traces > 0;
  }
  return setting;
}

Setting FindSetting(const Run& run, Kind region) {
  Setting most;
  bool at_least = !run.unseen.empty();
  for (const Job& job : run.jobs) {
    for (const Pool& pool : job.pools) {
      if (pool.kind != region || !pool.given_size) continue;
      const Setting own = FindSetting(job, pool);
      if (std::pair(own.needed, own.given) > std::pair(most.needed, most.given)) most = own;
      at_least = at_least || own.at_least;
    }
  }
  most.at_least = at_least;
  return most;
}

Bytes RegionBytesPerBank(const Pool& region, Bytes size) {
  return region.kind == Kind::kTrace ? RoundUp(RoundUp(size, region.banks) / region.banks, kTraceBankStep)
                                     : size;
}

const Pool* RegionOf(const Job& job, const Pool& pool) {
  const Kind kind = pool.kind == Kind::kDram || pool.kind == Kind::kTrace ? Kind::kTrace : Kind::kL1Small;
  const auto found = std::ranges::find_if(
      job.pools, [&](const Pool& each) { return each.group == pool.group && each.kind == kind; });
  return found != job.pools.end() ? &*found : nullptr;
}

}  // namespace ttmem
