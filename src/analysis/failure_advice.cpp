#include "analysis/failure_advice.h"

#include <algorithm>

#include "analysis/settings.h"

namespace ttmem {
namespace {

using Type = Advice::Type;

// Waste is worth a mention from this fraction of the shortfall, or of what is in use.
constexpr Bytes kNotableFraction = 10;
// A reserved region is barely used if its peak is at most this fraction of it.
constexpr Bytes kIdleFraction = 4;

bool IsCache(const Site& site) { return site.role == Role::kProgramCache; }

// The job chooses neither the shapes of the runtime's own buffers nor their padding.
std::optional<Advice> OnPadding(const Explanation& e) {
  if (!e.short_by || e.verdict == Verdict::kTooLarge) return std::nullopt;
  Bytes padding = 0;
  const Holder* worst = nullptr;
  for (const Holder& holder : e.holders) {
    if (IsCache(*holder.site) || holder.site->role == Role::kTrace) continue;
    padding += holder.padding_bytes;
    if (worst == nullptr || holder.padding_bytes > worst->padding_bytes) worst = &holder;
  }
  const Bytes per_bank = padding / e.pool->banks;
  const bool would_fit = e.verdict == Verdict::kFull && per_bank >= *e.short_by;
  if (per_bank == 0 || !(would_fit || padding >= Total(e.holders).used_bytes / kNotableFraction))
    return std::nullopt;
  return Advice{Type::kPadding, per_bank, per_bank >= *e.short_by, worst->site};
}

std::optional<Advice> OnIdleRegion(const Explanation& e) {
  const Pool* region = RegionOf(*e.job, *e.pool);
  if (!e.short_by || e.verdict == Verdict::kTraceOverlap || region == nullptr || region == e.pool)
    return std::nullopt;
  const Bytes peak = region->peak_bytes / region->banks;
  if (peak > region->capacity_bytes_per_bank / kIdleFraction) return std::nullopt;
  const Bytes idle = region->capacity_bytes_per_bank - peak;
  if (idle == 0 || idle < *e.short_by / kNotableFraction) return std::nullopt;
  return Advice{Type::kIdleRegion, idle, idle >= *e.short_by, nullptr, region};
}

bool FitsWithoutTheCache(const Explanation& e) {
  const auto of_cache = [&](const Buffer& buffer) { return IsCache(e.job->SiteOf(buffer.facts)); };
  if (e.failure->cause != FailureCause::kOutOfMemory)
    return !e.blockers.empty() && std::ranges::all_of(e.blockers, of_cache);
  std::vector<Buffer> rest = e.failure->buffers;
  std::erase_if(rest, of_cache);
  return e.short_by && MeasureFreeSpace(UsableRange(e), rest).largest >= e.requested;
}

std::optional<Advice> OnProgramCache(const Explanation& e) {
  std::vector<Holder> cached = e.holders;
  std::erase_if(cached, [](const Holder& holder) { return !IsCache(*holder.site); });
  if (cached.empty() || e.verdict == Verdict::kTooLarge) return std::nullopt;
  const Bytes bytes = Total(cached).used_bytes;
  const bool enough = FitsWithoutTheCache(e);
  if (!enough && bytes < Total(e.holders).used_bytes / kNotableFraction) return std::nullopt;
  return Advice{Type::kProgramCache, bytes / e.pool->banks, enough, cached.front().site};
}

std::optional<Advice> OnRegion(const Explanation& e) {
  const Pool* region = RegionOf(*e.job, *e.pool);
  if (region == nullptr || (region != e.pool && e.verdict != Verdict::kTraceOverlap)) return std::nullopt;
  const Setting setting = FindSetting(*e.job, *region);
  if (setting.needed <= setting.given) return std::nullopt;
  const Bytes added = (*setting.needed - *setting.given) / (region->kind == Kind::kTrace ? region->banks : 1);
  Advice advice{Type::kRegion, added, true, nullptr, region, *setting.needed};
  if (e.verdict != Verdict::kTraceOverlap) return advice;
  advice.enough = false;  // The region is cut out of the DRAM that the capture has filled.
  if (!e.traces.empty() && !e.traces.back()->written.empty())
    advice.site = &e.job->SiteOf(e.traces.back()->written.back().facts);
  return advice;
}

}  // namespace

std::string_view Name(Advice::Type type) {
  constexpr std::array<std::string_view, 5> kNames = {"padding", "idle_region", "program_cache", "region",
                                                      "worker_l1"};
  return kNames[static_cast<size_t>(type)];
}

std::vector<Advice> AdviseOn(const Explanation& e) {
  if (e.failure->cause == FailureCause::kKernelConfig && e.short_by)
    return {{Type::kWorkerL1, *e.short_by, true}};
  std::vector<Advice> all;
  // No change to a pool helps a program that exceeds all of L1.
  if (e.pool == nullptr || e.verdict == Verdict::kProgramTooLarge || e.verdict == Verdict::kOther) return all;
  for (const auto advise : {OnProgramCache, OnRegion, OnPadding, OnIdleRegion}) {
    if (const std::optional<Advice> advice = advise(e)) all.push_back(*advice);
  }
  return all;
}

}  // namespace ttmem
