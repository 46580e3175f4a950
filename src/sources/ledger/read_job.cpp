#include "sources/ledger/read_job.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "model/address_space.h"

namespace ttmem {
namespace {

constexpr ledger::KernelId kMostKernels = 100'000;

static_assert(static_cast<int>(ledger::PoolKind::kTrace) == static_cast<int>(Kind::kTrace) &&
              static_cast<int>(ledger::KernelType::kFabric) == static_cast<int>(KernelType::kFabric));

std::vector<uint32_t> Places(const Job& job, const std::vector<ledger::ChipNumber>& numbers) {
  std::vector<uint32_t> places;
  for (uint32_t place = 0; place < job.chips.size(); ++place) {
    const auto number = static_cast<ledger::ChipNumber>(job.chips[place].logical_id);
    if (std::find(numbers.begin(), numbers.end(), number) != numbers.end()) places.push_back(place);
  }
  return places;
}

void ReadPools(ledger::Reader& reader, Job& job) {
  std::map<ledger::GroupId, std::vector<uint32_t>> groups;
  for (const ledger::Pool& pool : reader.ReadPools()) {
    if (pool.id != job.pools.size() + 1) break;
    const ledger::PoolShape& shape = pool.shape;
    const auto [chips, fresh] = groups.try_emplace(shape.group);
    if (const auto group = fresh ? reader.ReadGroup(shape.group) : std::nullopt) {
      chips->second = Places(job, group->chips);
      const ledger::ProgramExtent &latest = group->latest, &highest = group->highest;
      if (latest.time != 0) {
        const Bytes base = latest.bytes > 0 ? latest.base : highest.base;  // An empty extent has none.
        job.programs.push_back({shape.group, base, base + latest.bytes, highest.base + highest.bytes,
                                latest.facts, highest.facts});
      }
    }
    const uint32_t banks = std::max(shape.banks, 1U);
    job.pools.push_back({static_cast<Kind>(shape.kind), shape.group, chips->second, banks, shape.alignment,
                         shape.base, shape.capacity_per_bank.value_or(0),
                         shape.opaque || !shape.capacity_per_bank, pool.opened, pool.closed,
                         pool.used_per_bank * banks, pool.peak_per_bank * banks, pool.peak_time});
  }
}

void AddPool(const Pool& pool, std::optional<Bytes> largest, Usage& usage) {
  const bool first_in_use = usage.used_bytes == 0 && pool.used_bytes > 0;
  usage.used_bytes = *usage.used_bytes + pool.used_bytes;
  usage.peak_bytes = std::max({*usage.peak_bytes, pool.peak_bytes, *usage.used_bytes});
  if (pool.opaque) return;
  // Pools over one chip cover the same addresses, so the widest stands for all.
  if (const Bytes capacity = pool.capacity_bytes_per_bank * pool.banks; capacity >= usage.capacity_bytes) {
    usage.capacity_bytes = capacity;
    // With no L1_SMALL region the allocator has no banks for it; Pool::banks, a divisor, is never 0.
    usage.banks = pool.kind == Kind::kL1Small && capacity == 0 ? 0 : pool.banks;
    if (usage.used_bytes == 0) usage.largest_free_bytes_per_bank = pool.capacity_bytes_per_bank;
  }
  if (first_in_use || (pool.used_bytes > 0 && largest < usage.largest_free_bytes_per_bank)) {
    usage.largest_free_bytes_per_bank = largest;
  }
}

void AddPrograms(const Job& job, const Pool& l1, std::vector<Footprint>& footprints) {
  for (const ProgramExtent& extent : job.programs) {
    if (extent.group != l1.group) continue;
    for (const uint32_t chip : l1.chips) {
      auto& [latest, peak] = footprints[chip].program_buffers;
      if (!l1.closed) latest = std::max(latest.value_or(0), extent.end - extent.base);
      peak = std::max(peak.value_or(0), extent.peak_end - std::min(extent.base, extent.peak_end));
    }
  }
}

// In version 1 a buffer has its label for itself, so the facts with it are made here.
std::vector<Buffer> Convert(ledger::Reader& reader, Job& job, std::vector<ledger::Buffer> recorded) {
  std::map<std::pair<FactsId, ledger::StringId>, FactsId> labelled;
  for (ledger::Buffer& buffer : recorded) {
    if (buffer.label == 0 || buffer.facts >= job.facts.size()) continue;
    const auto [entry, fresh] = labelled.try_emplace({buffer.facts, buffer.label}, job.facts.size());
    if (fresh) job.facts.push_back({job.SiteOf(buffer.facts), reader.ReadString(buffer.label)});
    buffer.facts = entry->second;
  }
  return ToBuffers(recorded, job.pools.size());
}

Kernel Convert(const Job& job, const ledger::Kernel& kernel) {
  return {kernel.name,
          static_cast<KernelType>(kernel.type),
          kernel.bytes * std::max(kernel.loaded, 1U),
          Places(job, kernel.chips),
          kernel.facts,
          kernel.id};
}

Failure Convert(ledger::Reader& reader, Job& job, ledger::Failure recorded) {
  const ledger::FailureFigures& figures = recorded.figures;
  Failure failure{.facts = figures.facts,
                  .op = recorded.op,
                  .message = recorded.text,
                  .requested_bytes_per_bank = figures.requested_bytes_per_bank,
                  .program_end = figures.program_end,
                  .time = recorded.first_time,
                  .last_time = recorded.time,
                  .count = recorded.count,
                  .survived = recorded.went_on,
                  .buffers_complete = recorded.buffers.has_value()};
  switch (figures.error) {
    case ledger::FailureClass::kOutOfMemory:
      failure.cause = FailureCause::kOutOfMemory;
      break;
    case ledger::FailureClass::kL1Clash:
      failure.cause = FailureCause::kL1Clash;
      failure.kind = Kind::kL1;
      break;
    case ledger::FailureClass::kProgramTooLarge:
      failure.cause = FailureCause::kProgramTooLarge;
      failure.kind = Kind::kL1;
      break;
    case ledger::FailureClass::kTraceRegion:
      failure.cause = FailureCause::kTraceRegion;
      failure.kind = Kind::kTrace;
      break;
    case ledger::FailureClass::kOther:
      break;
  }
  if (failure.cause == FailureCause::kOutOfMemory) {
    failure.address_limit = figures.address_limit;
  } else {
    (failure.cause == FailureCause::kTraceRegion ? failure.trace_region_bytes : failure.program_ceiling) =
        figures.address_limit;
  }
  if (figures.pool - 1 < job.pools.size()) {
    failure.pool = figures.pool - 1;
    failure.kind = job.pools[*failure.pool].kind;
  }
  if (recorded.buffers) failure.buffers = Convert(reader, job, std::move(*recorded.buffers));
  return failure;
}

}  // namespace

std::vector<JobChip> ReadChips(ledger::Reader& reader) {
  std::vector<ledger::Chip> recorded = reader.ReadChips();
  std::sort(recorded.begin(), recorded.end(), [](auto& a, auto& b) { return a.number < b.number; });
  std::vector<JobChip> chips;
  for (const ledger::Chip& chip : recorded) {
    chips.push_back({static_cast<int32_t>(chip.number), chip.unique_id, std::nullopt, chip.device, chip.arch,
                     chip.board, chip.pci_address, chip.remote, chip.mock});
    for (const ledger::Chip& other : recorded) {
      if (other.number == chip.gateway) chips.back().gateway_unique_id = other.unique_id;
    }
  }
  return chips;
}

void ReadOutline(ledger::Reader& reader, const ledger::Status& status, Job& job) {
  job.chips = ReadChips(reader);
  ReadPools(reader, job);
  for (const ledger::Kernel& kernel : reader.ReadLoadedKernels()) {
    job.kernels.push_back(Convert(job, kernel));
  }
  const ledger::Losses& losses = status.losses;
  job.losses = {.unrecorded_events = losses.buffers + losses.records,
                .dropped_failures = losses.failures,
                .unknown_frees = losses.unknown_frees,
                .notice = std::string(Trim(status.notice))};
  if (job.losses.unrecorded_events > 0) job.quality = Quality::kLossy;
  if (job.chips.empty() && (status.missing & ledger::kAllUncounted) != 0) job.quality = Quality::kLossy;
  if ((status.missing & ledger::kMissingBuffers) != 0) job.quality = Quality::kUntracked;
}

void RereadPools(ledger::Reader& reader, Job& job) {
  job.pools.clear();
  job.programs.clear();
  ReadPools(reader, job);
}

void ReadUnloadedKernels(ledger::Reader& reader, const ledger::Status& status, Job& job) {
  for (ledger::KernelId id = 1; id <= std::min(status.kernels, kMostKernels); ++id) {
    const std::optional<ledger::Kernel> kernel = reader.ReadKernel(id);
    if (kernel && kernel->loaded == 0) job.unloaded_kernels.push_back(Convert(job, *kernel));
  }
}

std::vector<Buffer> ToBuffers(const std::vector<ledger::Buffer>& recorded, size_t pools) {
  std::vector<Buffer> buffers;
  buffers.reserve(recorded.size());
  for (const ledger::Buffer& buffer : recorded) {
    if (buffer.pool - 1 >= pools) continue;
    buffers.push_back({buffer.pool - 1, buffer.facts, buffer.address, buffer.bytes_per_bank,
                       buffer.requested_bytes, buffer.time});
  }
  return buffers;
}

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
  if ((missing & ledger::kMissingKernels) == 0) empty.kernels.emplace();
  std::vector<Footprint> footprints(job.chips.size(), empty);

  // A device may be opened again with other regions, so the closed pools give only their peaks to it.
  std::vector<Nanos> last_opened(job.chips.size());
  for (const Pool& pool : job.pools) {
    for (const uint32_t chip : pool.chips) last_opened[chip] = std::max(last_opened[chip], pool.opened);
  }
  for (PoolId id = 0; id < job.pools.size(); ++id) {
    const Pool& pool = job.pools[id];
    for (const uint32_t chip : pool.chips) {
      Usage& usage = footprints[chip].memory[pool.kind];
      if (pool.closed && *pool.closed < last_opened[chip]) {
        usage.peak_bytes = std::max(*usage.peak_bytes, pool.peak_bytes);
      } else {
        AddPool(pool,
                id < contents.pools.size() ? std::optional(contents.pools[id].largest_free_bytes_per_bank)
                                           : std::nullopt,
                usage);
      }
    }
    if (pool.kind == Kind::kL1) AddPrograms(job, pool, footprints);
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
      if ((missing & ledger::Uncounted(static_cast<ledger::PoolKind>(kind))) != 0)
        usage.quality = Quality::kLossy;
      usage.peak_is_lower_bound = several && usage.peak_bytes < HighestPossible(job, chip, kind);
    }
  }
  if (job.quality == Quality::kUntracked) {
    for (Footprint& footprint : footprints) footprint.memory.fill({.quality = Quality::kUntracked});
  }
  return footprints;
}

LedgerDetail CopyDetail(ledger::Reader& reader) {
  return {reader.CopyTable(), reader.ReadFailures(), reader.ReadSiteShares()};
}

PoolContents AddDetail(ledger::Reader& reader, const ledger::Status& status, LedgerDetail detail, Job& job) {
  if (!detail.table) return {};
  job.buffers = Convert(reader, job, std::move(detail.table->buffers));
  for (ledger::Failure& failure : detail.failures) {
    job.failures.push_back(Convert(reader, job, std::move(failure)));
    if (status.exit_status == 0) job.failures.back().survived = true;
  }
  for (const ledger::SiteShare& share : detail.shares) {
    if (share.pool - 1 >= job.pools.size() || share.peak_bytes_per_bank == 0) continue;
    Pool& pool = job.pools[share.pool - 1];
    pool.at_peak.push_back({share.facts, share.peak_count, share.peak_bytes_per_bank * pool.banks});
  }
  PoolContents contents = MeasurePools(job.pools, job.buffers);
  if (detail.table->consistent) ApplyContents(contents, job);
  return contents;
}

void ForgetStrays(Job& job) {
  const auto check = [&](auto&... lists) {
    const auto check_one = [&](auto& records) {
      for (auto& record : records) {
        if (record.facts >= job.facts.size()) record.facts = 0;
      }
    };
    (check_one(lists), ...);
  };
  check(job.buffers, job.kernels, job.unloaded_kernels, job.failures, job.programs,
        job.timeline.at_last_allocation);
  for (Pool& pool : job.pools) check(pool.at_peak);
  for (Failure& failure : job.failures) check(failure.buffers);
  for (ProgramExtent& extent : job.programs) {
    if (extent.peak_facts >= job.facts.size()) extent.peak_facts = 0;
  }
  const auto has_no_pool = [&](const auto& record) { return record.pool >= job.pools.size(); };
  std::erase_if(job.timeline.at_last_allocation, has_no_pool);
  for (Step& step : job.timeline.steps) {
    std::erase_if(step.pools, has_no_pool);
    std::erase_if(step.sites, has_no_pool);
    check(step.sites);
  }
}

}  // namespace ttmem
