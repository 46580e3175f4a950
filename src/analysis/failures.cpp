#include "analysis/failures.h"

#include <algorithm>

namespace ttmem {
namespace {

// Waste is worth a mention from this fraction of the shortfall, or of what is in use.
constexpr Bytes kNotableFraction = 10;
// A reserved region is barely used if its peak is at most this fraction of it.
constexpr Bytes kIdleFraction = 4;

std::optional<Bytes> Excess(Bytes amount, Bytes limit) {
  return amount > limit ? std::optional(amount - limit) : std::nullopt;
}

void MeasurePool(Explanation& e, Range range) {
  e.capacity = range.size();
  if (!e.failure->buffers_complete) return;
  const FreeSpace space = MeasureFreeSpace(range, e.failure->buffers);
  e.free = space.total;
  e.largest_free = space.largest;
}

void ExplainOutOfMemory(Explanation& e) {
  if (e.pool == nullptr || !e.requested) return;
  Range range = AddressRange(*e.pool);
  range.begin = std::max(range.begin, e.failure->address_limit);
  MeasurePool(e, range);
  const std::pair<Verdict, std::optional<Bytes>> limits[] = {
      {Verdict::kTooLarge, e.capacity}, {Verdict::kFull, e.free}, {Verdict::kFragmented, e.largest_free}};
  for (const auto& [verdict, limit] : limits) {
    if (!limit || *e.requested <= *limit) continue;
    e.verdict = verdict;
    e.short_by = *e.requested - *limit;
    if (const auto clearing = FindClearing(range, e.failure->buffers, *e.requested)) {
      e.blockers = clearing->buffers;
      e.wanted = clearing->range;
    }
    return;
  }
  // By what we know it fits, so the runtime had a reason that we cannot see: the verdict stays "other".
}

void MeasureProgram(Explanation& e) {
  if (e.pool == nullptr) return;
  MeasurePool(e, AddressRange(*e.pool));
  if (e.failure->program_end <= e.pool->base) return;
  e.wanted = Range{e.pool->base, e.failure->program_end};
  if (!e.requested) e.requested = e.wanted->size();
}

void ExplainClash(Explanation& e) {
  const Failure& failure = *e.failure;
  e.verdict = Verdict::kL1Clash;
  MeasureProgram(e);
  const auto clear =
      std::partition_point(failure.buffers.begin(), failure.buffers.end(),
                           [&](const Buffer& buffer) { return buffer.address < failure.program_end; });
  e.blockers = {failure.buffers.begin(), clear};
  if (failure.program_ceiling != 0) {
    e.short_by = Excess(failure.program_end, failure.program_ceiling);
  } else if (!e.blockers.empty()) {
    e.short_by = failure.program_end - e.blockers.front().address;
  }
}

void ExplainProgramTooLarge(Explanation& e) {
  e.verdict = Verdict::kProgramTooLarge;
  MeasureProgram(e);
  Bytes limit = e.failure->program_ceiling;
  if (limit == 0 && e.pool != nullptr) limit = AddressRange(*e.pool).end;
  if (limit == 0) return;
  e.short_by = Excess(e.failure->program_end, limit);
  if (e.pool != nullptr) e.capacity = Range{e.pool->base, limit}.size();  // With L1_SMALL, unlike the pool.
}

void ExplainTraceRegion(Explanation& e) {
  e.verdict = Verdict::kTraceRegion;
  if (!e.requested) return;
  e.capacity = e.failure->trace_region_bytes;
  e.short_by = Excess(*e.requested, e.failure->trace_region_bytes);
}

void FindPadding(Explanation& e) {
  if (e.verdict == Verdict::kTooLarge) return;
  Bytes padding = 0, used = 0;
  const Holder* worst = nullptr;
  for (const Holder& holder : e.holders) {
    padding += holder.padding_bytes;
    used += holder.used_bytes;
    if (worst == nullptr || holder.padding_bytes > worst->padding_bytes) worst = &holder;
  }
  const Bytes per_bank = padding / e.pool->banks;
  const bool would_fit = e.verdict == Verdict::kFull && per_bank >= *e.short_by;
  if (worst != nullptr && per_bank > 0 && (would_fit || padding >= used / kNotableFraction)) {
    e.waste.push_back({.type = Waste::Type::kPadding, .bytes_per_bank = per_bank, .site = worst->site});
  }
}

// L1_SMALL is cut out of L1, and the trace region out of DRAM.
void FindIdleRegion(Explanation& e) {
  if (e.pool->kind != Kind::kDram && e.pool->kind != Kind::kL1) return;
  const Kind kind = e.pool->kind == Kind::kDram ? Kind::kTrace : Kind::kL1Small;
  for (const Pool& region : e.job->pools) {
    if (region.group != e.pool->group || region.kind != kind) continue;
    const Bytes peak = region.peak_bytes / region.banks;
    if (peak > region.capacity_bytes_per_bank / kIdleFraction) continue;
    const Bytes idle = region.capacity_bytes_per_bank - peak;
    if (idle > 0 && idle >= *e.short_by / kNotableFraction) {
      e.waste.push_back({.type = Waste::Type::kIdleRegion, .bytes_per_bank = idle, .region = &region});
    }
  }
}

}  // namespace

std::string_view Name(Verdict verdict) {
  switch (verdict) {
    case Verdict::kTooLarge:
      return "too_large";
    case Verdict::kFull:
      return "full";
    case Verdict::kFragmented:
      return "fragmented";
    case Verdict::kL1Clash:
      return "l1_clash";
    case Verdict::kProgramTooLarge:
      return "program_too_large";
    case Verdict::kTraceRegion:
      return "trace_region";
    case Verdict::kOther:
      break;
  }
  return "other";
}

Explanation Explain(const Job& job, const Failure& failure, const Grouping& grouping) {
  Explanation e{.job = &job, .failure = &failure};
  if (failure.pool && !job.pools[*failure.pool].opaque) e.pool = &job.pools[*failure.pool];
  if (failure.requested_bytes_per_bank != 0) e.requested = failure.requested_bytes_per_bank;
  e.holders = GroupBySite(job, failure.buffers, grouping);
  switch (failure.cause) {
    case FailureCause::kOutOfMemory:
      ExplainOutOfMemory(e);
      break;
    case FailureCause::kL1Clash:
      ExplainClash(e);
      break;
    case FailureCause::kProgramTooLarge:
      ExplainProgramTooLarge(e);
      break;
    case FailureCause::kTraceRegion:
      ExplainTraceRegion(e);
      break;
    case FailureCause::kOther:
      break;
  }
  // No change to the pool helps a program that exceeds all of L1, or a trace that exceeds its region.
  if (e.pool != nullptr && e.short_by && e.verdict != Verdict::kProgramTooLarge &&
      e.verdict != Verdict::kTraceRegion) {
    FindPadding(e);
    FindIdleRegion(e);
  }
  return e;
}

std::vector<Explanation> ExplainFailures(const Run& run, const Grouping& grouping) {
  std::vector<Explanation> all;
  for (const Job& job : run.jobs) {
    for (const Failure& failure : job.failures) all.push_back(Explain(job, failure, grouping));
  }
  std::stable_sort(all.begin(), all.end(), [](const Explanation& a, const Explanation& b) {
    return a.failure->time < b.failure->time;
  });
  return all;
}

}  // namespace ttmem
