#include "views/export/replay.h"

#include <algorithm>
#include <unordered_map>

#include "base/error.h"

namespace ttmem {
namespace {

class Replayer {
 public:
  Replayer(const Job& job, const ExportOptions& options, ReplayListener& listener)
      : job_(job), options_(options), listener_(listener), pools_(job.pools.size()) {}

  void Apply(const Event& event) {
    if (event.of_buffer() && !options_.Wants(job_.pools[event.pool].kind)) return;
    switch (event.type) {
      case EventType::kAllocate:
        return Allocate(event);
      case EventType::kFree:
        return Free(event);
      case EventType::kDescribe:
        return;
      case EventType::kGap:
        for (PoolState& pool : pools_) Empty(pool, event.time);
        [[fallthrough]];
      default:
        listener_.Noted(event);
    }
  }

  void Finish() {
    for (const PoolState& pool : pools_) {
      for (const auto& [address, life] : pool.live) listener_.Kept(life);
    }
  }

 private:
  struct PoolState {
    std::unordered_map<Bytes, Life> live;
    Bytes used_bytes = 0;
  };

  Bytes Used(const Event& event) const { return event.bytes_per_bank * job_.pools[event.pool].banks; }

  void Allocate(const Event& event) {
    PoolState& pool = pools_[event.pool];
    const auto [entry, added] = pool.live.try_emplace(event.address);
    Life& life = entry->second;
    // The free of an earlier buffer at this address was lost.
    if (!added) listener_.Freed(life, event.time, pool.used_bytes -= Used(life.allocation));
    life = {event};
    listener_.Allocated(life, pool.used_bytes += Used(event));
  }

  void Free(const Event& event) {
    PoolState& pool = pools_[event.pool];
    const auto found = pool.live.find(event.address);
    if (found == pool.live.end()) return;
    listener_.Freed(found->second, event.time, pool.used_bytes -= Used(found->second.allocation));
    pool.live.erase(found);
  }

  void Empty(PoolState& pool, Nanos time) {
    for (const auto& [address, life] : pool.live) {
      listener_.Freed(life, time, pool.used_bytes -= Used(life.allocation));
    }
    pool.live.clear();
  }

  const Job& job_;
  const ExportOptions& options_;
  ReplayListener& listener_;
  std::vector<PoolState> pools_;
};

std::vector<Event> EventsOfLiveBuffers(const Job& job) {
  std::vector<Event> events;
  events.reserve(job.buffers.size());
  for (const Buffer& buffer : job.buffers) {
    events.push_back({buffer.time, EventType::kAllocate, buffer.pool, buffer.facts, buffer.address,
                      buffer.bytes_per_bank});
  }
  std::sort(events.begin(), events.end(), [](const Event& a, const Event& b) { return a.time < b.time; });
  return events;
}

}  // namespace

void VisitEvents(const Run& run, size_t job, const EventVisitor& visit) {
  const Job& whose = run.jobs[job];
  const EventVisitor checked = [&](std::span<const Event> events) {
    for (const Event& event : events) {
      if (event.facts >= whose.facts.size() || (event.of_buffer() && event.pool >= whose.pools.size())) {
        throw Error("the run is damaged: an event names a pool or a site that does not exist");
      }
    }
    visit(events);
  };
  if (run.read_events) {
    run.read_events(job, checked);
  } else {
    checked(EventsOfLiveBuffers(whose));
  }
}

void Replay(const Run& run, size_t job, const ExportOptions& options, ReplayListener& listener) {
  Replayer replayer(run.jobs[job], options, listener);
  VisitEvents(run, job, [&](std::span<const Event> events) {
    for (const Event& event : events) replayer.Apply(event);
  });
  replayer.Finish();
}

}  // namespace ttmem
