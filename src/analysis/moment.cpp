#include "analysis/moment.h"

#include "analysis/failures.h"
#include "analysis/replay.h"
#include "base/error.h"
#include "model/address_space.h"

namespace ttmem {
namespace {

// Finds the allocation that first takes each pool to its peak, so that no state but that one is ever copied.
struct PeakFinder final : Corrections {
  using Corrections::Corrections;

  struct Highest {
    Bytes bytes = 0;
    uint64_t allocation = 0;  // Counted from 1, over all pools.
  };

  void Allocated(const Buffer& buffer, Bytes pool_bytes) override {
    ++allocations;
    if (pool_bytes > pools[buffer.pool].bytes) pools[buffer.pool] = {pool_bytes, allocations};
  }

  std::vector<Highest> pools;
  uint64_t allocations = 0;
};

PoolState Replayed(const Job& job, PoolId pool, Nanos time, std::vector<Buffer> buffers,
                   Corrections& corrections) {
  for (Buffer& buffer : buffers) buffer.facts = corrections.FinalFacts(buffer);
  const auto kept = std::make_shared<const std::vector<Buffer>>(std::move(buffers));
  return {&job, pool, time, *kept, true, nullptr, kept};
}

}  // namespace

PoolState AtEnd(const Job& job, PoolId pool) {
  PoolState state{&job, pool, job.as_of, LiveBuffers(job, pool), !job.pools[pool].closed};
  if (state.pool().kind != Kind::kL1) return state;
  for (const ProgramExtent& extent : job.programs) {
    if (extent.group == state.pool().group &&
        extent.peak_end > (state.programs ? state.programs->peak_end : 0))
      state.programs = &extent;
  }
  return state;
}

Moment AtEnd(const Run& run) {
  Moment moment;
  for (const Job& job : run.jobs) {
    for (PoolId pool = 0; pool < job.pools.size(); ++pool) moment.push_back(AtEnd(job, pool));
  }
  return moment;
}

Moment BuffersAtEnd(const Run& run) {
  if (std::ranges::any_of(run.jobs, [](const Job& job) { return job.losses.buffers_dropped; }))
    throw Error(
        "the history had no room for this job's list of buffers; 'ttmem report' shows what held the most");
  return AtEnd(run);
}

Moment AtFailure(const Run& run) {
  Moment moment;
  bool complete = true;
  for (const Job& job : run.jobs) {
    for (const Failure& failure : job.failures) {
      if (!failure.pool || (!moment.empty() && LatestTime(failure) < moment[0].time)) continue;
      moment = {{&job, *failure.pool, LatestTime(failure), failure.buffers}};
      complete = failure.buffers_complete;
    }
  }
  if (moment.empty()) throw Error("this job has had no failure in a pool");
  if (!complete) throw Error("there was no room to keep the buffers of this job's latest failure");
  return moment;
}

Moment AtPeaks(const Run& run) {
  if (!run.read_events) {
    throw Error(
        "only a run file (ttmem run -o FILE) has the buffers of a peak; 'ttmem report' shows their sites");
  }
  Moment moment;
  for (size_t index = 0; index < run.jobs.size(); ++index) {
    const Job& job = run.jobs[index];
    PeakFinder peaks(job);
    peaks.pools.resize(job.pools.size());
    Replay(run, index, peaks);

    const size_t first = moment.size();
    for (PoolId pool = 0; pool < job.pools.size(); ++pool) {
      moment.push_back({.job = &job, .id = pool, .time = job.as_of, .open = !job.pools[pool].closed});
    }
    Replayer replayer(job);
    uint64_t allocations = 0;
    VisitEvents(run, index, [&](const Event& event) {
      replayer.Apply(event);
      if (event.type != EventType::kAllocate || ++allocations != peaks.pools[event.pool].allocation) return;
      moment[first + event.pool] = Replayed(job, event.pool, event.time, replayer.Buffers(event.pool), peaks);
    });
  }
  return moment;
}

Moment AtTime(const Run& run, const Job& job, uint32_t group, Nanos time) {
  if (!run.read_events) return {};
  Corrections corrections(job);
  Replayer replayer(job, &corrections);
  std::map<PoolId, std::vector<Buffer>> pools;
  const auto copy = [&] {
    for (PoolId pool = 0; pool < job.pools.size(); ++pool) {
      if (job.pools[pool].group == group) pools[pool] = replayer.Buffers(pool);
    }
  };
  bool in_gap = false;
  VisitEvents(run, &job - run.jobs.data(), [&](const Event& event) {
    if (event.time > time && pools.empty()) copy();
    if (pools.empty() && !event.changes_buffer()) in_gap = event.type == EventType::kGap;
    replayer.Apply(event);
  });
  if (pools.empty()) copy();
  if (in_gap) return {};
  Moment moment;
  for (auto& [pool, buffers] : pools)
    moment.push_back(Replayed(job, pool, time, std::move(buffers), corrections));
  return moment;
}

}  // namespace ttmem
