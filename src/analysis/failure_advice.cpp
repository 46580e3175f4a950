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

// Padding is worth a word if it is much of its tensors, and much of what is short.
std::optional<Advice> OnPadding(const Explanation& e, const Site* site, const Tensor* tensor,
                                uint64_t count) {
  if (!e.short_by || tensor == nullptr) return std::nullopt;
  const Bytes each = PaddingOf(*tensor, e.pool->alignment).bytes, per_bank = each * count / e.pool->banks;
  if (per_bank == 0 || each < DataBytes(*tensor).value_or(0) / kNotableFraction ||
      per_bank < *e.short_by / kNotableFraction)
    return std::nullopt;
  return Advice{.bytes_per_bank = per_bank,
                .enough = per_bank >= *e.short_by,
                .site = site,
                .tensor = tensor,
                .count = count};
}

std::optional<Advice> OnPaddedRequest(const Explanation& e) {
  return OnPadding(e, nullptr, e.job->facts[e.failure->facts].tensor.get(), 1);
}

// The job chooses neither the shapes of the runtime's own buffers nor their padding.
std::vector<Advice> OnPaddedHolders(const Explanation& e) {
  constexpr size_t kMostNamed = 3;
  std::vector<Advice> all;
  for (const Holder& holder : e.holders) {
    if (holder.site->role != Role::kTensor || e.verdict == Verdict::kTooLarge) continue;
    for (const TensorShare& share : holder.tensors) {
      if (const auto advice = OnPadding(e, holder.site, share.tensor, share.count)) all.push_back(*advice);
    }
  }
  std::ranges::stable_sort(all, std::greater(), &Advice::bytes_per_bank);
  all.resize(std::min(all.size(), kMostNamed));
  return all;
}

// A buffer takes as many pages in each bank as in the fullest. Of the job's tensors, that can be had back.
std::optional<Advice> OnRounding(const Explanation& e) {
  if (!e.short_by || e.verdict == Verdict::kTooLarge) return std::nullopt;
  std::unordered_map<const Facts*, Bytes> rounding;
  for (const Buffer& buffer : e.failure->buffers) {
    const Facts& facts = e.job->facts[buffer.facts];
    const Padding rows = facts.tensor ? PaddingOf(*facts.tensor, e.pool->alignment) : Padding();
    const Bytes needed = buffer.requested_bytes + (rows.row_bytes != 0 ? rows.bytes : 0);
    if (buffer.requested_bytes != 0 && facts.site.role <= Role::kTensor &&
        ShardCores(e, facts.tensor.get()) == 0)
      rounding[&facts] += std::max(e.job->UsedBytes(buffer), needed) - needed;
  }
  std::optional<Advice> most;
  for (const Holder& holder : e.holders) {
    Bytes bytes = 0;
    for (const Facts* facts : holder.members) bytes += rounding[facts];
    const Bytes per_bank = bytes / e.pool->banks;
    if (holder.count > 1 && bytes >= holder.used_bytes / kNotableFraction &&
        per_bank > *e.short_by / kNotableFraction && (!most || per_bank > most->bytes_per_bank))
      most = {Type::kPadding, per_bank, per_bank >= *e.short_by, holder.site};
  }
  return most;
}

// A shard's addresses are taken on every core, also on those that have none.
std::optional<Advice> OnFewCores(const Explanation& e) {
  if (!e.short_by) return std::nullopt;
  std::optional<Advice> most;
  const auto weigh = [&](const Site* site, const Tensor* tensor, Bytes per_bank) {
    const uint32_t cores = ShardCores(e, tensor);
    if (cores == 0 || cores > e.pool->banks / 2) return;
    const Bytes spared = per_bank - per_bank * cores / e.pool->banks;
    if (spared > *e.short_by / kNotableFraction && (!most || spared > most->bytes_per_bank))
      most = {Type::kFewCores, spared, spared >= *e.short_by, site, nullptr, 0, tensor};
  };
  if (e.failure->cause == FailureCause::kOutOfMemory)
    weigh(nullptr, e.job->facts[e.failure->facts].tensor.get(), e.requested.value_or(0));
  for (const Holder& holder : e.holders) {
    if (holder.site->role != Role::kTensor || e.verdict == Verdict::kTooLarge) continue;
    for (const TensorShare& share : holder.tensors)
      weigh(holder.site, share.tensor, share.used_bytes / e.pool->banks);
  }
  return most;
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
    return e.wanted && std::ranges::all_of(e.failure->buffers, [&](const Buffer& buffer) {
             return buffer.address >= e.wanted->end || of_cache(buffer);
           });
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
  constexpr std::array<std::string_view, 7> kNames = {"padding",   "idle_region", "program_cache", "region",
                                                      "worker_l1", "garbage",     "few_cores"};
  return kNames[static_cast<size_t>(type)];
}

std::vector<Advice> AdviseOn(const Explanation& e) {
  if (e.failure->cause == FailureCause::kKernelConfig && e.short_by)
    return {{Type::kWorkerL1, *e.short_by, true}};
  std::vector<Advice> all;
  // No change to a pool helps a program that exceeds all of L1.
  if (e.pool == nullptr || e.verdict == Verdict::kProgramTooLarge || e.verdict == Verdict::kOther) return all;
  for (const auto advise :
       {OnProgramCache, OnRegion, OnIdleRegion, OnRounding, OnFewCores, OnPaddedRequest}) {
    if (const std::optional<Advice> advice = advise(e)) all.push_back(*advice);
  }
  std::ranges::copy(OnPaddedHolders(e), std::back_inserter(all));
  return all;
}

}  // namespace ttmem
