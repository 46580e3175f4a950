#include "sources/ledger/footprints.h"

#include <algorithm>

#include "ledger/records.h"
#include "model/address_space.h"

namespace ttmem {
namespace {

struct OpenPool {
  const Pool* pool;
  std::optional<Bytes> largest_free_bytes_per_bank;
};

// The pools of a chip's device and meshes cover the same addresses. A sub-device manager takes the bottom of
// one away, for pools of its own, so of those that reach the top the narrowest is what the job can use.
void AddPools(const std::vector<OpenPool>& pools, Usage& usage) {
  const Pool* main = nullptr;
  const auto rank = [](const Pool& pool) { return std::pair(AddressRange(pool).end, pool.base); };
  for (const auto& [pool, largest] : pools) {
    usage.used_bytes = *usage.used_bytes + pool->used_bytes;
    usage.peak_bytes = std::max({*usage.peak_bytes, pool->peak_bytes, *usage.used_bytes});
    if (!pool->opaque && (main == nullptr || rank(*pool) >= rank(*main))) main = pool;
  }
  if (main == nullptr) return;
  usage.capacity_bytes = main->capacity_bytes_per_bank * main->banks;
  // With no L1_SMALL region the allocator has no banks for it; Pool::banks, a divisor, is never 0.
  usage.banks = main->kind == Kind::kL1Small && usage.capacity_bytes == 0 ? 0 : main->banks;
  usage.largest_free_bytes_per_bank = main->capacity_bytes_per_bank;
  for (const auto& [pool, largest] : pools) {
    if (pool->opaque || pool->used_bytes == 0) continue;
    if (AddressRange(*pool).end <= main->base) {
      *usage.capacity_bytes += pool->capacity_bytes_per_bank * pool->banks;
    } else {
      usage.largest_free_bytes_per_bank = std::min(usage.largest_free_bytes_per_bank, largest);
    }
  }
}

// `times` are those of each chip's latest program so far.
void AddPrograms(const Job& job, const Pool& l1, std::vector<Nanos>& times,
                 std::vector<Footprint>& footprints) {
  for (const ProgramExtent& extent : job.programs) {
    if (extent.group != l1.group) continue;
    for (const uint32_t chip : extent.chips.empty() ? l1.chips : extent.chips) {
      ProgramBuffers& buffers = footprints[chip].program_buffers;
      if (!l1.closed && extent.time >= times[chip]) {
        times[chip] = extent.time;
        buffers.bytes_per_core = extent.end - extent.base;
      }
      buffers.peak_bytes_per_core = std::max(buffers.peak_bytes_per_core.value_or(0),
                                             extent.peak_end - std::min(extent.base, extent.peak_end));
      if (extent.least.known()) buffers.LowerMargin(extent.least.bytes_per_core);
    }
  }
}

}  // namespace

PoolContents MeasurePools(const std::vector<Pool>& pools, std::span<const Buffer> buffers) {
  PoolContents contents;
  for (PoolId id = 0; id < pools.size(); ++id) {
    const std::span<const Buffer> own = BuffersOf(buffers, id);
    Bytes used = 0;
    for (const Buffer& buffer : own) used += buffer.bytes_per_bank * pools[id].banks;
    contents.pools.push_back(
        {used, pools[id].opaque ? 0 : MeasureFreeSpace(AddressRange(pools[id]), own).largest});
  }
  return contents;
}

void ApplyContents(const PoolContents& contents, Job& job) {
  for (PoolId id = 0; id < std::min(job.pools.size(), contents.pools.size()); ++id) {
    Pool& pool = job.pools[id];
    pool.used_bytes = contents.pools[id].used_bytes;
    pool.peak_bytes = std::max(pool.peak_bytes, pool.used_bytes);
  }
}

Bytes HighestPossible(const Job& job, size_t chip, Kind kind) {
  std::vector<Stay> stays;
  for (const Pool& pool : job.pools) {
    if (pool.kind == kind && pool.peak_bytes > 0 && std::ranges::find(pool.chips, chip) != pool.chips.end())
      stays.push_back({pool.opened, pool.closed.value_or(INT64_MAX), pool.peak_bytes});
  }
  return HighestSum(stays);
}

std::vector<Footprint> SumFootprints(const Job& job, const PoolContents& contents, uint32_t missing) {
  Footprint empty;
  for (Usage& usage : empty.memory) usage = {.used_bytes = 0, .peak_bytes = 0, .quality = job.quality};
  if ((missing & ledger::kMissingProgramBuffers) == 0) empty.program_buffers = {0, 0};
  if ((missing & (ledger::kMissingKernels | ledger::kMissingKernelSizes)) == 0) empty.kernels.emplace();
  std::vector<Footprint> footprints(job.chips.size(), empty);

  // A device may be opened again with other regions, so the closed pools give only their peaks to it.
  std::vector<Nanos> last_opened(job.chips.size()), last_launched(job.chips.size());
  for (const Pool& pool : job.pools) {
    for (const uint32_t chip : pool.chips) last_opened[chip] = std::max(last_opened[chip], pool.opened);
  }
  std::vector<PerKind<std::vector<OpenPool>>> open(job.chips.size());
  for (PoolId id = 0; id < job.pools.size(); ++id) {
    const Pool& pool = job.pools[id];
    for (const uint32_t chip : pool.chips) {
      Usage& usage = footprints[chip].memory[pool.kind];
      if (pool.closed && *pool.closed < last_opened[chip]) {
        usage.peak_bytes = std::max(*usage.peak_bytes, pool.peak_bytes);
      } else {
        open[chip][pool.kind].push_back(
            {&pool, id < contents.pools.size() ? std::optional(contents.pools[id].largest_free_bytes_per_bank)
                                               : std::nullopt});
      }
    }
    if (pool.kind == Kind::kL1) AddPrograms(job, pool, last_launched, footprints);
  }
  for (const Kernel& kernel : job.kernels) {
    for (const uint32_t chip : kernel.chips) {
      if (auto& kernels = footprints[chip].kernels) (*kernels)[kernel.type] += kernel.bytes;
    }
  }
  for (const Kind kind : kKinds) {
    const auto is_used = [&](const Pool& pool) { return pool.kind == kind && pool.peak_bytes > 0; };
    const bool several = std::ranges::count_if(job.pools, is_used) > 1;
    for (size_t chip = 0; chip < footprints.size(); ++chip) {
      Usage& usage = footprints[chip].memory[kind];
      AddPools(open[chip][kind], usage);
      if ((missing & ledger::Uncounted(static_cast<ledger::PoolKind>(kind))) != 0)
        usage.quality = Quality::kLossy;
      usage.peak_is_lower_bound =
          job.attached || (several && usage.peak_bytes < HighestPossible(job, chip, kind));
    }
  }
  if (job.quality == Quality::kUntracked) {
    for (Footprint& footprint : footprints) footprint.memory.fill({.quality = Quality::kUntracked});
  }
  return footprints;
}

}  // namespace ttmem
