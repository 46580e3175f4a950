#include "model/job.h"

#include <fmt/core.h>

#include "base/error.h"

namespace ttmem {

std::string ChipId(std::optional<uint64_t> unique_id, const std::string& pci_address, int32_t number) {
  if (unique_id) return fmt::format("{:x}", *unique_id);
  return pci_address.empty() ? fmt::format("device-{}", number) : pci_address;
}

std::string ChipKey(const std::string& job_id, const JobChip& chip) {
  std::string id = ChipId(chip.unique_id, chip.pci_address, chip.device.value_or(chip.logical_id));
  if (!chip.mock) return id;
  return chip.id_offset == 0 ? id + '@' + job_id : fmt::format("{}@{}+{}", id, job_id, chip.id_offset);
}

std::string BoardOf(const Job& job, const std::vector<uint32_t>& chips) {
  constexpr std::tuple<std::string_view, size_t, std::string_view> kBoards[] = {
      {"n300", 2, "n300"},
      {"n300", 8, "t3000"},
      {"p300", 2, "p300"},
      {"ubb", 32, "galaxy-wormhole"},
      {"ubb_blackhole", 32, "galaxy-blackhole"}};
  const std::string type = chips.empty() ? "" : job.chips[chips.front()].board;
  bool single = chips.size() == 1;
  for (const auto& [its_type, count, name] : kBoards) {
    if (its_type == type && count == chips.size()) return std::string(name);
    single = single && its_type != type;
  }
  return single || type.empty() ? type : fmt::format("{}x{}", type, chips.size());
}

uint64_t FailureCount(const Job& job) {
  uint64_t count = job.losses.dropped_failures;
  for (const Failure& failure : job.failures) count += failure.count;
  return count;
}

JobPeaks PeaksOf(const Job& job) {
  JobPeaks peaks{.quality = job.quality};
  for (const Footprint& footprint : job.footprints) {
    for (const Kind kind : kKinds) {
      const Usage& usage = footprint.memory[kind];
      peaks.bytes[kind] = std::max(peaks.bytes[kind], usage.peak_bytes);
      if (usage.peak_bytes) peaks.quality = std::max(peaks.quality, usage.peak_quality());
    }
  }
  return peaks;
}

void Validate(const Job& job) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw Error(std::string("a job's record has an impossible ") + what);
  };
  const auto facts = [&](FactsId id) { require(id < job.facts.size(), "site"); };
  const auto kind = [&](Kind value) { require(value <= Kind::kTrace, "kind of memory"); };
  // Within these bounds, which are decades away, no sum or difference of times overflows.
  constexpr Nanos kLongest = Nanos{1} << 60;
  const auto times = [&](std::initializer_list<Nanos> values) {
    for (const Nanos value : values) require(value > -kLongest && value < kLongest, "time");
  };
  const auto chips = [&](const std::vector<uint32_t>& ids) {
    for (const uint32_t id : ids) require(id < job.chips.size(), "chip");
  };
  const auto in_pools = [&](const auto& records) {
    for (const auto& record : records) {
      require(record.pool < job.pools.size(), "pool");
      facts(record.facts);
    }
  };
  const auto buffers = [&](const std::vector<Buffer>& all) {
    in_pools(all);
    for (const Buffer& buffer : all) times({buffer.time});
  };

  const auto pool = [&](std::optional<PoolId> id) { require(!id || *id < job.pools.size(), "pool"); };
  const auto trace = [&](std::optional<uint32_t> id) { require(!id || *id < job.traces.size(), "trace"); };

  facts(0);
  ForEachFactsId(job, facts);
  times({job.started, job.as_of, job.ended_by.value_or(0), job.started_unix / 4});
  require(job.footprints.size() == job.chips.size(), "number of chips");
  require(job.chip_peaks.size() <= job.chips.size(), "number of chips");
  buffers(job.buffers);
  for (const Pool& each : job.pools) {
    kind(each.kind);
    chips(each.chips);
    times({each.opened, each.closed.value_or(0), each.peak_time});
    require(each.banks > 0, "bank count");
  }
  for (const auto* kernels : {&job.kernels, &job.unloaded_kernels}) {
    for (const Kernel& kernel : *kernels) chips(kernel.chips);
  }
  for (const Failure& failure : job.failures) {
    kind(failure.kind);
    buffers(failure.buffers);
    times({failure.time, failure.last_time});
    pool(failure.pool);
    trace(failure.trace);
  }
  for (const Trace& each : job.traces) times({each.began, each.ended.value_or(0), each.released.value_or(0)});
  for (const Hazard& hazard : job.hazards) {
    require(hazard.type <= kHazardTypes.back(), "hazard");
    times({hazard.buffer.time, hazard.time, hazard.last_time});
    pool(hazard.buffer.pool);
    pool(hazard.other_pool);
    trace(hazard.trace);
  }
  const auto margin = [&](const Margin& least) {
    times({least.time, least.against.time});
    if (least.known()) pool(std::max(least.pool, least.against.pool));
  };
  for (const ProgramExtent& extent : job.programs) {
    chips(extent.chips);
    margin(extent.least);
  }
  for (const Op& op : job.ops) {
    require(op.extent < job.programs.size(), "op");
    margin(op.least);
  }
  const Timeline& timeline = job.timeline;
  times({timeline.start, timeline.interval, timeline.drawn_until.value_or(0)});
  require(timeline.steps.empty() || timeline.interval > 0, "timeline");
  in_pools(timeline.at_last_allocation);
  for (const Step& step : timeline.steps) {
    times({step.first, step.last});
    in_pools(step.pools);
    in_pools(step.sites);
  }
}

}  // namespace ttmem
