#include "model/job.h"

#include "base/error.h"

namespace ttmem {

void Validate(const Job& job) {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw Error(std::string("a job's record has an impossible ") + what);
  };
  const auto site = [&](SiteId id) { require(id < job.sites.size(), "site"); };
  const auto pool = [&](PoolId id) { require(id < job.pools.size(), "pool"); };
  const auto kind = [&](Kind value) { require(value <= Kind::kTrace, "kind of memory"); };
  // Within these bounds, which are decades away, no sum or difference of times overflows.
  constexpr Nanos kLongest = Nanos{1} << 60;
  const auto time = [&](Nanos value) { require(value > -kLongest && value < kLongest, "time"); };
  const auto chips = [&](const std::vector<uint32_t>& ids) {
    for (const uint32_t id : ids) require(id < job.chips.size(), "chip");
  };
  const auto buffers = [&](const std::vector<Buffer>& all) {
    for (const Buffer& buffer : all) pool(buffer.pool), site(buffer.site), time(buffer.time);
  };

  site(0);
  time(job.started), time(job.as_of), time(job.started_unix / 4), time(job.timeline.start);
  require(job.footprints.size() == job.chips.size(), "number of chips");
  require(job.shared_peaks.size() <= job.chips.size(), "number of chips");
  buffers(job.buffers);
  for (const Pool& each : job.pools) {
    kind(each.kind), chips(each.chips);
    time(each.opened), time(each.closed.value_or(0)), time(each.peak_time);
    require(each.banks > 0, "bank count");
    for (const SiteBytes& holder : each.at_peak) site(holder.site);
  }
  for (const ProgramExtent& extent : job.programs) site(extent.site), site(extent.peak_site);
  for (const auto* kernels : {&job.kernels, &job.unloaded_kernels}) {
    for (const Kernel& kernel : *kernels) site(kernel.site), chips(kernel.chips);
  }
  for (const Failure& failure : job.failures) {
    kind(failure.kind), site(failure.site), buffers(failure.buffers);
    time(failure.time), time(failure.last_time);
    if (failure.pool) pool(*failure.pool);
  }
  std::optional<size_t> steps;
  for (const auto* all : {&job.timeline.pools, &job.timeline.sites}) {
    for (const Series& series : *all) {
      pool(series.pool), site(series.site);
      if (!steps) steps = series.low.size();
      require(job.timeline.step > 0 && series.low.size() == steps && series.high.size() == steps, "timeline");
      require(job.timeline.step <= 2 * kLongest / (std::ssize(series.low) + 1), "timeline");
    }
  }
}

}  // namespace ttmem
