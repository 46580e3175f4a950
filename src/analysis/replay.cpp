#include "analysis/replay.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analysis/failures.h"
#include "base/error.h"

namespace ttmem {
namespace {

using ByAddress = std::unordered_map<Bytes, Event>;

Buffer ToBuffer(const Event& allocation) {
  return {.pool = allocation.pool,
          .facts = allocation.facts,
          .address = allocation.address,
          .bytes_per_bank = allocation.bytes_per_bank,
          .time = allocation.time};
}

// Calls `visit` with each event that concerns a pool's buffers. A gap comes as a kGap for each pool.
void ForEachPoolEvent(const Run& run, size_t index, const std::function<void(const Event&)>& visit) {
  const Job& job = run.jobs[index];
  run.read_events(index, [&](std::span<const Event> events) {
    for (Event event : events) {
      if (event.type == EventType::kGap) {
        for (event.pool = 0; event.pool < job.pools.size(); ++event.pool) visit(event);
      } else if (event.type <= EventType::kFree && event.pool < job.pools.size() &&
                 event.facts < job.facts.size()) {
        visit(event);
      }
    }
  });
}

void Apply(const Event& event, ByAddress& live) {
  if (event.type == EventType::kAllocate) {
    live[event.address] = event;
  } else if (event.type == EventType::kFree) {
    live.erase(event.address);
  } else {
    live = ByAddress();  // clear() would go through all the buckets, each time.
  }
}

}  // namespace

std::vector<Buffer> ReleasedAtTheEnd(const Run& run, size_t job, Nanos age) {
  if (!run.read_events) return {};
  const Job& record = run.jobs[job];
  std::vector<ByAddress> live(record.pools.size());
  std::vector<std::vector<Buffer>> released(record.pools.size());
  ForEachPoolEvent(run, job, [&](const Event& event) {
    ByAddress& pool = live[event.pool];
    const auto release = [&](const Event& allocation) {
      const Nanos reached = event.time - allocation.time;
      if (reached < age) return;
      released[event.pool].push_back(ToBuffer(allocation));
      released[event.pool].back().time = record.as_of - reached;
    };
    if (event.type == EventType::kAllocate) {
      released[event.pool].clear();
    } else if (const auto found = pool.find(event.address);
               event.type == EventType::kFree && found != pool.end()) {
      release(found->second);
    }
    Apply(event, pool);
  });
  std::vector<Buffer> all;
  for (const std::vector<Buffer>& of_pool : released) all.insert(all.end(), of_pool.begin(), of_pool.end());
  return all;
}

void KeepLatestFailure(Run& run) {
  Job* owner = nullptr;
  Failure latest;
  for (Job& job : run.jobs) {
    for (Failure& failure : std::exchange(job.failures, {})) {
      if (owner != nullptr && LatestTime(failure) < LatestTime(latest)) continue;
      owner = &job;
      latest = std::move(failure);
    }
  }
  if (owner != nullptr) owner->failures.push_back(std::move(latest));
}

void RewindToFailure(Run& run) {
  Job* owner = nullptr;
  const Failure* latest = nullptr;
  for (Job& job : run.jobs) {
    for (const Failure& failure : job.failures) {
      if (!failure.pool || (latest != nullptr && LatestTime(failure) < LatestTime(*latest))) continue;
      owner = &job;
      latest = &failure;
    }
  }
  if (latest == nullptr) throw Error("this job has had no failure in a pool");
  for (Job& job : run.jobs) {
    job.buffers.clear();
    job.programs.clear();
    for (Pool& pool : job.pools) pool.closed = job.as_of;
  }
  owner->buffers = latest->buffers;
  owner->pools[*latest->pool].closed.reset();
  owner->as_of = LatestTime(*latest);
}

void RewindToPeaks(Run& run) {
  if (!run.read_events) {
    throw Error(
        "only a run file (ttmem run -o FILE) has the buffers of a peak; 'ttmem report' shows their sites");
  }
  for (size_t index = 0; index < run.jobs.size(); ++index) {
    Job& job = run.jobs[index];
    // A first pass finds how many events lead to each peak, so that only one state of each pool is ever kept.
    struct Progress {
      Bytes bytes = 0, peak = 0;
      uint64_t events = 0, events_to_peak = 0;
      ByAddress live;
    };
    std::vector<Progress> pools(job.pools.size());
    Nanos latest_peak = job.started;
    ForEachPoolEvent(run, index, [&](const Event& event) {
      Progress& pool = pools[event.pool];
      ++pool.events;
      if (event.type == EventType::kAllocate) {
        pool.bytes += event.bytes_per_bank;
      } else {
        pool.bytes -=
            event.type == EventType::kFree ? std::min(pool.bytes, event.bytes_per_bank) : pool.bytes;
      }
      if (pool.bytes <= pool.peak) return;
      pool.peak = pool.bytes;
      pool.events_to_peak = pool.events;
      latest_peak = std::max(latest_peak, event.time);
    });
    ForEachPoolEvent(run, index, [&](const Event& event) {
      Progress& pool = pools[event.pool];
      if (pool.events_to_peak == 0) return;
      --pool.events_to_peak;
      Apply(event, pool.live);
    });

    job.buffers.clear();
    job.programs.clear();
    job.as_of = latest_peak;
    for (PoolId id = 0; id < pools.size(); ++id) {
      if (!pools[id].live.empty()) job.pools[id].closed.reset();
      for (const auto& [address, allocation] : pools[id].live) job.buffers.push_back(ToBuffer(allocation));
    }
    std::sort(job.buffers.begin(), job.buffers.end(), [](const Buffer& a, const Buffer& b) {
      return std::pair(a.pool, a.address) < std::pair(b.pool, b.address);
    });
  }
}

}  // namespace ttmem
