#include "analysis/failures.h"

#include <algorithm>

#include "analysis/blockers.h"
#include "analysis/failure_advice.h"
#include "analysis/traces.h"

namespace ttmem {
namespace {

std::optional<Bytes> Excess(Bytes amount, Bytes limit) {
  return amount > limit ? std::optional(amount - limit) : std::nullopt;
}

Explanation Unexplained(const Job& job, const Failure& failure) {
  Explanation e{.job = &job, .failure = &failure};
  if (failure.pool && !job.pools[*failure.pool].opaque) e.pool = &job.pools[*failure.pool];
  if (failure.requested_bytes_per_bank != 0) e.requested = failure.requested_bytes_per_bank;
  return e;
}

void MeasurePool(Explanation& e) {
  const Range range = UsableRange(e);
  e.capacity = range.size();
  if (!e.failure->buffers_complete) return;
  const FreeSpace space = MeasureFreeSpace(range, e.failure->buffers);
  e.free = space.total;
  e.largest_free = space.largest;
}

void JudgeOutOfMemory(Explanation& e) {
  if (e.pool == nullptr || !e.requested) return;
  MeasurePool(e);
  const std::pair<Verdict, std::optional<Bytes>> limits[] = {
      {Verdict::kTooLarge, e.capacity}, {Verdict::kFull, e.free}, {Verdict::kFragmented, e.largest_free}};
  for (const auto& [verdict, limit] : limits) {
    if (!limit || *e.requested <= *limit) continue;
    e.verdict = verdict;
    e.short_by = *e.requested - *limit;
    return;
  }
  // By what we know it fits, so the runtime had a reason that we cannot see: the verdict stays "other".
}

void MeasureProgram(Explanation& e) {
  if (e.pool == nullptr) return;
  MeasurePool(e);
  if (e.failure->program_end <= e.pool->base) return;
  e.wanted = Range{e.pool->base, e.failure->program_end};
  if (!e.requested) e.requested = e.wanted->size();
}

void ExplainClash(Explanation& e) {
  const Failure& failure = *e.failure;
  e.verdict = Verdict::kL1Clash;
  MeasureProgram(e);
  FindBlockersOfProgram(e, failure.program_end);
  if (failure.program_ceiling != 0) {
    e.short_by = Excess(failure.program_end, failure.program_ceiling);
  } else if (!failure.buffers.empty()) {
    e.short_by = Excess(failure.program_end, failure.buffers.front().address);
  }
}

void ExplainProgramTooLarge(Explanation& e) {
  e.verdict = Verdict::kProgramTooLarge;
  e.op_needs_too_much = true;
  MeasureProgram(e);
  Bytes limit = e.failure->program_ceiling;
  if (limit == 0 && e.pool != nullptr) limit = AddressRange(*e.pool).end;
  if (limit == 0) return;
  e.short_by = Excess(e.failure->program_end, limit);
  if (e.pool != nullptr) e.capacity = Range{e.pool->base, limit}.size();  // With L1_SMALL, unlike the pool.
}

// No buffer competes for this room, so the pool's figures would only mislead.
void ExplainKernelConfig(Explanation& e) {
  e.verdict = Verdict::kProgramTooLarge;
  e.holders.clear();
  if (!e.requested || e.failure->room_bytes == 0) return;
  e.capacity = e.failure->room_bytes;
  e.short_by = Excess(*e.requested, *e.capacity);
}

// The op wanted room for its program's buffers, which lie below the lowest L1 buffer.
void ExplainL1Refused(Explanation& e) {
  const Failure& failure = *e.failure;
  e.verdict = Verdict::kL1Refused;
  if (e.requested && failure.room_bytes != 0) e.short_by = Excess(*e.requested, failure.room_bytes);
  if (e.pool == nullptr) return;
  MeasurePool(e);
  e.op_needs_too_much = failure.buffers_complete && failure.buffers.empty();
  if (!e.short_by || failure.buffers.empty()) return;
  const Range range = UsableRange(e);
  const Bytes end = failure.buffers.front().address + *e.short_by;
  e.op_needs_too_much = end > range.end;
  if (e.op_needs_too_much) return;
  e.wanted = Range{range.begin, end};
  FindBlockersOfProgram(e, end);
}

void ListTraces(Explanation& e) {
  if (!e.failure->trace) return;
  const Trace& refused = e.job->traces[*e.failure->trace];
  e.traces = LiveTraces(*e.job, refused.group, LatestTime(*e.failure));
  e.traces.push_back(&refused);
}

void ExplainTraceOverlap(Explanation& e) {
  e.verdict = Verdict::kTraceOverlap;
  ListTraces(e);
  e.holders.clear();  // What the capture used has been freed by now.
  if (e.pool != nullptr && !e.traces.empty() && e.traces.back()->used_bytes != 0)
    e.requested = e.traces.back()->used_bytes / e.pool->banks;
  e.short_by = Excess(e.failure->overlap_bytes_per_bank, 0);
}

void ExplainTraceRegion(Explanation& e) {
  e.verdict = Verdict::kTraceRegion;
  ListTraces(e);
  if (!e.requested) return;
  e.capacity = e.failure->trace_region_bytes;
  e.short_by = Excess(*e.requested, e.failure->trace_region_bytes);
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
    case Verdict::kTraceOverlap:
      return "trace_overlap";
    case Verdict::kL1Refused:
      return "l1_refused";
    case Verdict::kOther:
      break;
  }
  return "other";
}

std::optional<Bytes> WholeRequest(const Explanation& e) {
  if (e.failure->cause != FailureCause::kOutOfMemory || e.pool == nullptr || !e.requested || e.capacity == 0)
    return std::nullopt;
  return *e.requested * e.pool->banks;
}

bool DiedOfMemory(const Run& run) {
  const auto is_fatal = [](const Failure& each) {
    return !each.survived && each.cause != FailureCause::kOther;
  };
  return std::ranges::any_of(run.jobs,
                             [&](const Job& job) { return std::ranges::any_of(job.failures, is_fatal); });
}

uint32_t ShardCores(const Explanation& e, const Tensor* tensor) {
  return tensor != nullptr && (e.failure->kind == Kind::kL1 || e.failure->kind == Kind::kL1Small)
             ? tensor->cores
             : 0;
}

bool IsInput(const Explanation& e, const Buffer& buffer) {
  return e.job->SiteOf(buffer.facts).role != Role::kTemporary &&
         std::ranges::binary_search(e.failure->inputs, buffer.address);
}

bool IsTheCalls(const Explanation& e, const Buffer& buffer) {
  return e.job->SiteOf(buffer.facts).role == Role::kTemporary || IsInput(e, buffer);
}

Range PoolRange(const Explanation& e) {
  return {e.failure->pool_base != 0 ? e.failure->pool_base : e.pool->base, AddressRange(*e.pool).end};
}

Range UsableRange(const Explanation& e) {
  const Range range = PoolRange(e);
  return {std::max(range.begin, e.failure->address_limit), range.end};
}

Verdict VerdictOf(const Job& job, const Failure& failure) {
  if (failure.cause != FailureCause::kOutOfMemory) return Explain(job, failure).verdict;
  Explanation e = Unexplained(job, failure);
  JudgeOutOfMemory(e);
  return e.verdict;
}

Explanation Explain(const Job& job, const Failure& failure, const Grouping& grouping) {
  Explanation e = Unexplained(job, failure);
  e.holders = GroupBySite(job, failure.buffers, grouping);
  std::ranges::copy_if(failure.buffers, std::back_inserter(e.own),
                       [&](const Buffer& buffer) { return IsTheCalls(e, buffer); });
  switch (failure.cause) {
    case FailureCause::kOutOfMemory:
      JudgeOutOfMemory(e);
      if (e.verdict == Verdict::kFull || e.verdict == Verdict::kFragmented) FindBlockersOfRequest(e);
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
    case FailureCause::kTraceOverlap:
      ExplainTraceOverlap(e);
      break;
    case FailureCause::kKernelConfig:
      ExplainKernelConfig(e);
      break;
    case FailureCause::kL1Refused:
      ExplainL1Refused(e);
      break;
    case FailureCause::kOther:
      break;
  }
  e.advice = AdviseOn(e);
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
