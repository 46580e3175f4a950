#include "sources/ledger/read_job.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr ledger::KernelId kMostKernels = 100'000;

static_assert(static_cast<int>(ledger::PoolKind::kTrace) == static_cast<int>(Kind::kTrace) &&
              static_cast<int>(ledger::KernelType::kFabric) == static_cast<int>(KernelType::kFabric) &&
              static_cast<int>(ledger::TraceState::kFailed) == static_cast<int>(TraceState::kFailed));

std::vector<uint32_t> Places(const Job& job, const std::vector<ledger::ChipNumber>& numbers) {
  std::vector<uint32_t> places;
  for (uint32_t place = 0; place < job.chips.size(); ++place) {
    if (std::ranges::count(numbers, NumberOf(job.chips[place])) > 0) places.push_back(place);
  }
  return places;
}

Buffer Convert(const ledger::Buffer& buffer) {
  return {buffer.pool - 1,       buffer.facts,           buffer.address,
          buffer.bytes_per_bank, buffer.requested_bytes, buffer.time};
}

Margin Convert(const Job& job, const ledger::Margin& least) {
  if (least.bytes == ledger::Margin::kNone || least.pool - 1 >= job.pools.size()) return {};
  return {least.bytes,         least.base,
          least.end,           least.time,
          least.facts,         least.pool - 1,
          least.replayed != 0, least.against.pool - 1 < job.pools.size() ? Convert(least.against) : Buffer()};
}

ProgramExtent Convert(ledger::GroupId group, const ledger::ProgramExtent& latest,
                      const ledger::ProgramExtent& highest) {
  const Bytes base = latest.bytes > 0 ? latest.base : highest.base;  // An empty extent has none.
  return {.group = group,
          .base = base,
          .end = base + latest.bytes,
          .peak_end = highest.base + highest.bytes,
          .facts = latest.facts,
          .peak_facts = highest.facts,
          .time = latest.time};
}

// They come first among the job's programs, so that an op finds its own by its id.
void AddChipSets(const std::vector<ledger::ChipSetRecord>& recorded, Job& job) {
  std::vector<ProgramExtent> extents;
  for (const ledger::ChipSetRecord& each : recorded) {
    ProgramExtent& extent = extents.emplace_back(Convert(each.group, each.latest, each.highest));
    extent.chips = Places(job, each.numbers);
    extent.cores = each.latest_cores;
    extent.peak_cores = each.highest_cores;
    extent.least = Convert(job, each.least);
  }
  job.programs.insert(job.programs.begin(), extents.begin(), extents.end());
}

void ReadPools(ledger::Reader& reader, Job& job) {
  const std::vector<ledger::ChipSetRecord> chip_sets =
      reader.ReadChipSets();  // Before the pools that they name.
  std::map<ledger::GroupId, std::vector<uint32_t>> groups;
  for (const ledger::Pool& pool : reader.ReadPools()) {
    if (pool.id != job.pools.size() + 1) break;
    const ledger::PoolShape& shape = pool.shape;
    const auto [chips, fresh] = groups.try_emplace(shape.group);
    if (const auto group = fresh ? reader.ReadGroup(shape.group) : std::nullopt) {
      chips->second = Places(job, group->chips);
      if (group->latest.time != 0)
        job.programs.push_back(Convert(shape.group, group->latest, group->highest));
    }
    const uint32_t banks = std::max(shape.banks, 1U);
    job.pools.push_back({static_cast<Kind>(shape.kind),
                         shape.group,
                         chips->second,
                         banks,
                         shape.alignment,
                         shape.base,
                         shape.capacity_per_bank.value_or(0),
                         shape.opaque || !shape.capacity_per_bank,
                         pool.opened,
                         pool.closed,
                         pool.used_per_bank * banks,
                         pool.peak_per_bank * banks,
                         pool.peak_time,
                         {},
                         pool.given,
                         pool.reach_per_bank,
                         pool.opened_at,
                         pool.overfull});
  }
  AddChipSets(chip_sets, job);
}

// The ledger's ids count from 1.
std::optional<uint32_t> IndexOf(uint32_t id, const auto& list) {
  return id - 1 < list.size() ? std::optional(id - 1) : std::nullopt;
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

// 0 if the group has no DRAM.
uint32_t DramBanks(const Job& job, uint32_t group) {
  const auto dram = std::ranges::find_if(
      job.pools, [&](const Pool& pool) { return pool.group == group && pool.kind == Kind::kDram; });
  return dram != job.pools.end() ? dram->banks : 0;
}

// Needs the traces.
void AddOps(const ledger::OpList& list, Job& job) {
  std::vector<uint64_t> replayed(list.ops.size());
  for (const ledger::TracedOp& traced : list.traced) {
    if (IndexOf(traced.op, replayed) && IndexOf(traced.trace, job.traces))
      replayed[traced.op - 1] += traced.launches * job.traces[traced.trace - 1].replays;
  }
  job.losses.unlisted_launches = list.unlisted_launches;
  std::map<uint32_t, uint32_t> dram_banks;
  for (size_t index = 0; index < list.ops.size(); ++index) {
    const ledger::Op& op = list.ops[index];
    if (!IndexOf(op.l1, job.pools) || !IndexOf(op.chips, job.programs)) continue;
    const Pool& l1 = job.pools[op.l1 - 1];
    if (!dram_banks.contains(l1.group)) dram_banks[l1.group] = DramBanks(job, l1.group);
    const uint32_t banks = dram_banks[l1.group];
    job.ops.push_back({op.facts, op.chips - 1, op.cores, op.launches + replayed[index], replayed[index],
                       op.program_bytes, op.used[0] * banks, op.used[1] * l1.banks, op.temporaries[0] * banks,
                       op.temporaries[1] * l1.banks, Convert(job, op.least)});
  }
}

Trace Convert(const Job& job, const ledger::Trace& recorded, std::span<const ledger::Written> written) {
  const auto unless_zero = [](Nanos time) { return time != 0 ? std::optional(time) : std::nullopt; };
  Trace trace{.id = recorded.number,
              .group = recorded.group,
              .facts = recorded.facts,
              .state = static_cast<TraceState>(recorded.state),
              .used_bytes = recorded.capture.bytes_per_bank * DramBanks(job, recorded.group),
              .counted_bytes = recorded.capture.counted_bytes,
              .launches = recorded.capture.launches,
              .replays = recorded.replays,
              .began = recorded.began,
              .ended = unless_zero(recorded.ended),
              .released = unless_zero(recorded.released)};
  for (const ledger::Written& range : written.subspan(recorded.first_written, recorded.written_count))
    trace.written.push_back(
        {static_cast<Kind>(range.kind), range.begin, range.end, range.facts, range.by_program != 0});
  return trace;
}

Hazard Convert(const Job& job, const ledger::Hazard& recorded) {
  return {.type = static_cast<HazardType>(recorded.type),
          .buffer = Convert(recorded.buffer),
          .begin = recorded.begin,
          .end = recorded.end,
          .other_facts = recorded.other_facts,
          .other_pool = IndexOf(recorded.other_pool, job.pools),
          .trace = IndexOf(recorded.trace, job.traces),
          .by_program = recorded.by_program != 0,
          .count = recorded.count,
          .time = recorded.first_time,
          .last_time = recorded.time};
}

// The ledger has one `limit`, whose meaning follows from the cause.
void SetCause(const ledger::FailureFigures& figures, Failure& failure) {
  const auto set = [&](FailureCause cause, Kind kind, Bytes& figure) {
    failure.cause = cause;
    failure.kind = kind;
    figure = figures.limit;
  };
  switch (figures.error) {
    case ledger::FailureClass::kOutOfMemory:
      return set(FailureCause::kOutOfMemory, Kind::kDram, failure.address_limit);
    case ledger::FailureClass::kL1Clash:
      return set(FailureCause::kL1Clash, Kind::kL1, failure.program_ceiling);
    case ledger::FailureClass::kProgramTooLarge:
      return set(FailureCause::kProgramTooLarge, Kind::kL1, failure.program_ceiling);
    case ledger::FailureClass::kTraceRegion:
      return set(FailureCause::kTraceRegion, Kind::kTrace, failure.trace_region_bytes);
    case ledger::FailureClass::kKernelConfig:
      return set(FailureCause::kKernelConfig, Kind::kL1, failure.room_bytes);
    case ledger::FailureClass::kL1Refused:
      return set(FailureCause::kL1Refused, Kind::kL1, failure.room_bytes);
    case ledger::FailureClass::kTraceOverlap:  // The capture's highest address, and that of the trace's
                                               // buffer.
      set(FailureCause::kTraceOverlap, Kind::kDram, failure.overlap_bytes_per_bank);
      failure.overlap_bytes_per_bank -= std::min(figures.limit, std::exchange(failure.program_end, 0));
      return;
    case ledger::FailureClass::kOther:
      return;
  }
}

Failure Convert(ledger::Reader& reader, Job& job, ledger::Failure recorded) {
  const ledger::FailureFigures& figures = recorded.figures;
  Failure failure{.pool = IndexOf(figures.pool, job.pools),
                  .facts = figures.facts,
                  .op = recorded.op,
                  .message = recorded.text,
                  .requested_bytes_per_bank = figures.requested_bytes_per_bank,
                  .program_end = figures.program_end,
                  .time = recorded.first_time,
                  .last_time = recorded.time,
                  .count = recorded.count,
                  .survived = recorded.went_on,
                  .buffers_complete = recorded.buffers.has_value(),
                  .pool_base = recorded.shape ? recorded.shape->base : 0,
                  .trace = IndexOf(figures.trace, job.traces),
                  .requested_bytes = figures.requested_bytes,
                  .inputs = recorded.inputs};
  SetCause(figures, failure);
  if (failure.pool) failure.kind = job.pools[*failure.pool].kind;
  if (recorded.buffers) failure.buffers = Convert(reader, job, std::move(*recorded.buffers));
  return failure;
}

}  // namespace

std::vector<JobChip> ReadChips(ledger::Reader& reader) {
  std::vector<ledger::Chip> recorded = reader.ReadChips();
  std::sort(recorded.begin(), recorded.end(), [](auto& a, auto& b) { return a.number < b.number; });
  std::vector<JobChip> chips;
  for (const ledger::Chip& chip : recorded) {
    const uint32_t id = chip.logical_id.value_or(chip.number);
    chips.push_back({static_cast<int32_t>(id), chip.unique_id, std::nullopt, chip.device, chip.arch,
                     chip.board, chip.pci_address, chip.remote, chip.mock, chip.simulated, chip.number - id});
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
                .dropped_traces = status.dropped_traces,
                .notice = std::string(Trim(status.notice))};
  job.knows_traces = (status.missing & ledger::kMissingTraces) == 0;
  job.knows_launches = (status.missing & ledger::kMissingLaunches) == 0;
  job.knows_kernel_sizes = (status.missing & ledger::kMissingKernelSizes) == 0;
  job.knows_uses = job.knows_launches && job.knows_traces && (status.missing & ledger::kMissingUses) == 0;
  job.attached = (status.missing & ledger::kMissingStart) != 0;
  job.hazard_counts = status.hazards;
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
    if (buffer.pool - 1 < pools) buffers.push_back(Convert(buffer));
  }
  return buffers;
}

LedgerDetail CopyDetail(ledger::Reader& reader, Detail detail) {
  LedgerDetail copy;
  if (detail == Detail::kFull)
    copy = {reader.CopyTable(), reader.ReadFailures(), reader.ReadSiteShares(), reader.ReadOps(),
            reader.ReadMeasured()};
  copy.hazards = reader.ReadHazards();
  copy.traces = reader.ReadTraces(copy.written);
  return copy;
}

PoolContents AddDetail(ledger::Reader& reader, const ledger::Status& status, LedgerDetail detail, Job& job) {
  for (const ledger::Trace& trace : detail.traces) job.traces.push_back(Convert(job, trace, detail.written));
  for (const ledger::Hazard& hazard : detail.hazards) {
    if (hazard.buffer.pool - 1 < job.pools.size()) job.hazards.push_back(Convert(job, hazard));
  }
  if (!detail.table) return {};
  AddOps(detail.ops, job);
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
  for (const ledger::MeasuredShare& share : detail.measured) {
    if (share.pool - 1 >= job.pools.size()) continue;
    Pool& pool = job.pools[share.pool - 1];
    pool.at_measured_peak.push_back({share.facts, share.count, share.bytes_per_bank * pool.banks});
  }
  PoolContents contents = MeasurePools(job.pools, job.buffers);
  if (detail.table->consistent) ApplyContents(contents, job);
  return contents;
}

void ForgetStrays(Job& job) {
  const auto check = [&](FactsId& id) {
    if (id >= job.facts.size()) id = 0;
  };
  ForEachFactsId(job, check);
  for (Held& held : job.timeline.at_last_allocation) check(held.facts);
  const auto has_no_pool = [&](const auto& record) { return record.pool >= job.pools.size(); };
  std::erase_if(job.timeline.at_last_allocation, has_no_pool);
  for (Step& step : job.timeline.steps) {
    std::erase_if(step.pools, has_no_pool);
    std::erase_if(step.sites, has_no_pool);
    for (Movement& moved : step.sites) check(moved.facts);
  }
}

}  // namespace ttmem
