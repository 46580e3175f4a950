#include "analysis/replay.h"

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace ttmem {
namespace {

ReplayListener nobody;

class LastReleases final : public ReplayListener {
 public:
  LastReleases(const Job& job, Nanos age) : by_pool(job.pools.size()), end_(job.as_of), age_(age) {}

  void Allocated(const Buffer& buffer, Bytes /*pool_bytes*/) override { by_pool[buffer.pool].clear(); }
  void Freed(const Buffer& buffer, const Event& cause, Bytes /*pool_bytes*/) override {
    const Nanos reached = cause.time - buffer.time;
    if (cause.type != EventType::kFree || reached < age_) return;
    by_pool[buffer.pool].emplace_back(buffer).time = end_ - reached;
  }

  std::vector<std::vector<Buffer>> by_pool;

 private:
  Nanos end_, age_;
};

}  // namespace

Replayer::Replayer(const Job& job, ReplayListener* listener)
    : job_(job), listener_(listener != nullptr ? *listener : nobody), pools_(job.pools.size()) {}

void Replayer::Apply(const Event& event) {
  if (event.type == EventType::kGap) {
    for (Live& pool : pools_) {
      for (const auto& [address, buffer] : pool.by_address) Release(buffer, event);
      pool = {};  // clear() would go through all the buckets, at each gap.
    }
  }
  if (!event.changes_buffer()) return listener_.Noted(event);

  Live& pool = pools_[event.pool];
  const auto found = pool.by_address.find(event.address);
  if (found != pool.by_address.end()) {
    if (event.type == EventType::kDescribe) {
      found->second.facts = event.facts;
      return listener_.Described(found->second, event.time, pool.used_bytes);
    }
    Release(found->second, event);
    pool.by_address.erase(found);
  }
  if (event.type != EventType::kAllocate) return;
  const Buffer& buffer = pool.by_address[event.address] = {.pool = event.pool,
                                                           .facts = event.facts,
                                                           .address = event.address,
                                                           .bytes_per_bank = event.bytes_per_bank,
                                                           .requested_bytes = event.requested_bytes,
                                                           .time = event.time};
  pool.used_bytes += job_.UsedBytes(buffer);
  listener_.Allocated(buffer, pool.used_bytes);
}

void Replayer::Release(const Buffer& buffer, const Event& cause) {
  Bytes& used_bytes = pools_[buffer.pool].used_bytes;
  used_bytes -= job_.UsedBytes(buffer);
  listener_.Freed(buffer, cause, used_bytes);
}

void Replayer::Finish() {
  for (const Live& pool : pools_) {
    for (const auto& [address, buffer] : pool.by_address) listener_.Kept(buffer);
  }
}

std::vector<Buffer> Replayer::Buffers(PoolId pool) const {
  std::vector<Buffer> buffers;
  buffers.reserve(pools_[pool].by_address.size());
  for (const auto& [address, buffer] : pools_[pool].by_address) buffers.push_back(buffer);
  std::sort(buffers.begin(), buffers.end(),
            [](const Buffer& a, const Buffer& b) { return a.address < b.address; });
  return buffers;
}

void Corrections::Described(const Buffer& buffer, Nanos /*time*/, Bytes /*pool_bytes*/) {
  if (!job_.facts[buffer.facts].label.empty() || job_.pools[buffer.pool].opaque) return;
  all_.push_back({{buffer.time, buffer.pool, buffer.address}, buffer.facts});
  sorted_ = false;
}

FactsId Corrections::FinalFacts(const Buffer& buffer) {
  if (!std::exchange(sorted_, true)) std::ranges::stable_sort(all_, {}, &Correction::buffer);
  const std::tuple key(buffer.time, buffer.pool, buffer.address);
  const auto after = std::ranges::upper_bound(all_, key, {}, &Correction::buffer);
  return after != all_.begin() && std::prev(after)->buffer == key ? std::prev(after)->facts : buffer.facts;
}

void VisitEvents(const Run& run, size_t job, const std::function<void(const Event&)>& visit) {
  const Job& whose = run.jobs[job];
  if (!run.read_events) {
    std::vector<Buffer> live = whose.buffers;
    std::stable_sort(live.begin(), live.end(),
                     [](const Buffer& a, const Buffer& b) { return a.time < b.time; });
    for (const Buffer& buffer : live) {
      visit({buffer.time, EventType::kAllocate, buffer.pool, buffer.facts, buffer.address,
             buffer.bytes_per_bank, buffer.requested_bytes});
    }
    return;
  }
  run.read_events(job, [&](std::span<const Event> events) {
    for (const Event& event : events) {
      if (event.facts >= whose.facts.size() || (event.has_pool() && event.pool >= whose.pools.size())) {
        throw Error("the run is damaged: an event names a pool or a site that does not exist");
      }
      visit(event);
    }
  });
}

void Replay(const Run& run, size_t job, ReplayListener& listener, std::optional<Kind> kind) {
  Replayer replayer(run.jobs[job], &listener);
  VisitEvents(run, job, [&](const Event& event) {
    if (event.type == EventType::kLaunch && kind) return;
    if (!kind || !event.has_pool() || run.jobs[job].pools[event.pool].kind == kind) replayer.Apply(event);
  });
  replayer.Finish();
}

std::vector<Buffer> ReleasedAtTheEnd(const Run& run, size_t job, Nanos age) {
  if (!run.read_events) return {};
  LastReleases releases(run.jobs[job], age);
  Replay(run, job, releases);
  std::vector<Buffer> all;
  for (const std::vector<Buffer>& of_pool : releases.by_pool)
    all.insert(all.end(), of_pool.begin(), of_pool.end());
  return all;
}

}  // namespace ttmem
