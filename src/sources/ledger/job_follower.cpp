#include "sources/ledger/job_follower.h"

#include <utility>

namespace ttmem {
namespace {

// A buffer that outlived a gap, or some of the events in between.
struct Mark {
  Nanos time = 0;
  const ledger::Buffer* buffer = nullptr;
  uint64_t others = 0;
};

// A buffer knows its place among its shard's events, which tells how many came between it and the one before.
// Those after the last are spread evenly, and those before the first are left out: they may precede the gap.
std::vector<Mark> MarksSince(const ledger::Table& table, Nanos from) {
  constexpr Nanos kSlices = 32;
  std::vector<Mark> marks;
  std::array<const ledger::Buffer*, ledger::kShards> latest{};
  for (const ledger::Buffer& buffer : table.buffers) {
    const ledger::Buffer* const before = std::exchange(latest[buffer.shard()], &buffer);
    if (buffer.time <= from) continue;
    const bool follows = before != nullptr && before->time > from && before->position() < buffer.position();
    marks.push_back({buffer.time, &buffer, follows ? buffer.position() - before->position() - 1 : 0});
  }
  const auto survivors = std::ssize(marks);
  for (uint32_t shard = 0; shard < ledger::kShards; ++shard) {
    const auto [events, end] = table.shards[shard];
    const uint64_t known = latest[shard] != nullptr ? latest[shard]->position() + 1 : 0;
    const Nanos begin = std::max(from, latest[shard] != nullptr ? latest[shard]->time : from);
    if (end <= begin || begin < 0 || events <= known || known == 0) continue;
    const uint64_t rest = std::min(events - known, table.skipped);
    for (Nanos slice = 1; slice <= kSlices; ++slice)
      marks.push_back({begin + (end - begin) / kSlices * slice, nullptr, rest / kSlices});
  }
  const auto in_order = [](const Mark& a, const Mark& b) { return a.time < b.time; };
  std::sort(marks.begin() + survivors, marks.end(), in_order);
  std::inplace_merge(marks.begin(), marks.begin() + survivors, marks.end(), in_order);
  return marks;
}

}  // namespace

[[gnu::flatten]] bool JobFollower::Read() {
  const uint64_t events = reader_->ReadStamp().events;
  const uint64_t fresh = events - std::min(events, std::exchange(stamp_events_, events));
  ring_filled_ = static_cast<double>(fresh) / static_cast<double>(reader_->ring_capacity());
  if (fresh == 0) return true;
  static thread_local ledger::Batch batch;  // Shared, so that each job does not keep room for a whole ring.
  reader_->Drain(batch);
  waiting_.reserve(waiting_.size() + batch.events.size());
  for (const ledger::Event& event : batch.events) Take(event);
  if (!batch.events.empty()) last_time_ = batch.events.back().time;
  return batch.lost == 0;
}

FollowedPool* JobFollower::FindAnotherPool(ledger::PoolId id) {
  if (const auto found = pools_.find(id); found != pools_.end()) return last_pool_ = &found->second;
  const std::optional<ledger::Pool> pool = reader_->ReadPool(id);
  if (!pool) return nullptr;
  return &(pools_[id] = {.pool = id - 1,
                         .kind = static_cast<Kind>(pool->shape.kind),
                         .banks = std::max(pool->shape.banks, 1U),
                         .chips = reader_->ReadGroup(pool->shape.group).value_or(ledger::Group()).chips,
                         .events = &events_});
}

inline void JobFollower::Take(const ledger::Event& event) {
  using enum ledger::EventKind;
  const auto emit = [&](EventType type, PoolId pool, Bytes address, Bytes requested) {
    // In place: copying a temporary that was just written field by field stalls the processor.
    waiting_.emplace_back() = {event.time, type, pool, event.facts, address, event.bytes, requested};
  };
  if (event.kind == kAllocate || event.kind == kFree || event.kind == kDescribe) {
    const FollowedPool* const pool = FindPool(event.id);
    if (pool == nullptr) return;
    const Bytes bytes = event.bytes * pool->banks;
    // A cache that grows by a copy has a new shape each time, so the timeline is of sites.
    const FactsId site = reader_->FirstOfSite(event.facts);
    if (event.kind == kDescribe) {
      if (const FactsId former = reader_->FirstOfSite(event.requested_bytes); former != site)
        timeline_.Describe(event.time, pool->pool, former, site, bytes);
      return emit(EventType::kDescribe, pool->pool, event.address, 0);
    }
    if (event.kind == kAllocate) timeline_.Allocate(event.time, pool->pool, site, bytes);
    if (event.kind == kFree) timeline_.Free(event.time, pool->pool, site, bytes);
    emit(event.kind == kFree ? EventType::kFree : EventType::kAllocate, pool->pool, event.address,
         event.requested_bytes);
  } else if (event.kind == kLaunch) {
    timeline_.Add(event.time, {.launches = 1});
    if (event.id == 0) return;
    emit(EventType::kLaunch, event.id - 1, event.address, event.bytes != 0 ? event.requested_bytes : 0);
  } else if (event.kind == kUse) {
    constexpr std::array kTypes = {EventType::kInput, EventType::kToHost, EventType::kFromHost,
                                   EventType::kExpose, EventType::kCollect};
    if (FindPool(event.id) != nullptr) emit(kTypes[event.detail], event.id - 1, event.address, 0);
  } else if (event.kind == kPoolClosed) {
    closed_.push_back(event.id);
  } else if (event.kind == kKernelLoad || event.kind == kKernelUnload) {
    emit(event.kind == kKernelLoad ? EventType::kKernelLoad : EventType::kKernelUnload, 0, event.id, 0);
  } else if (event.kind == kFailure) {
    ++failure_count_;
    emit(EventType::kFailure, 0, 0, 0);
  } else if (event.kind == kHazard) {
    ++hazard_count_;
    if (FindPool(event.id) != nullptr)
      emit(EventType::kHazard, event.id - 1, event.address, event.requested_bytes);
  } else if (event.kind >= kTraceBegin && event.kind <= kTraceRelease) {
    if (event.kind == kTraceReplay)
      timeline_.Add(event.time, {.launches = std::max<uint64_t>(event.requested_bytes, 1)});
    constexpr std::array kTypes = {EventType::kTraceBegin, EventType::kTraceEnd, EventType::kTraceReplay,
                                   EventType::kTraceRelease};
    waiting_.push_back({event.time, kTypes[static_cast<int>(event.kind) - static_cast<int>(kTraceBegin)], 0,
                        event.facts, event.id - 1});
  }
}

void JobFollower::Resynchronise() {
  ledger::Table table = reader_->Resync();
  missed_events_ += table.skipped;
  failure_count_ = reader_->CountFailures();
  hazard_count_ = Sum(reader_->ReadStatus().hazards);
  std::erase_if(table.buffers,
                [&](const ledger::Buffer& buffer) { return FindPool(buffer.pool) == nullptr; });
  std::sort(table.buffers.begin(), table.buffers.end(), [](auto& a, auto& b) {
    return std::pair(a.time, a.generation) < std::pair(b.time, b.generation);
  });
  const Nanos from = last_time_;
  for (const ledger::Table::Shard& shard : table.shards) last_time_ = std::max(last_time_, shard.last_event);
  drawn_until_ = last_time_;
  DrawGap(table, from);

  waiting_.reserve(waiting_.size() + table.buffers.size() + 1);
  waiting_.push_back({.time = from, .type = EventType::kGap});
  for (const ledger::Buffer& buffer : table.buffers) {
    waiting_.push_back({std::max(buffer.time, from), EventType::kAllocate, buffer.pool - 1, buffer.facts,
                        buffer.address, buffer.bytes_per_bank, buffer.requested_bytes});
  }
}

// What a site gained in the gap is put down to its youngest buffers, so that the gap makes no false trough.
void JobFollower::DrawGap(const ledger::Table& table, Nanos from) {
  std::unordered_map<uint64_t, Held> live;
  const auto add = [&](auto& sums, const ledger::Buffer& buffer) -> const Held& {
    const FactsId site = reader_->FirstOfSite(buffer.facts);
    Held& held = sums[uint64_t{buffer.pool} << 32 | site];
    return held = {buffer.pool - 1, site, held.count + 1,
                   held.bytes + buffer.bytes_per_bank * FindPool(buffer.pool)->banks};
  };
  for (const ledger::Buffer& buffer : table.buffers) {
    if (buffer.time <= from) add(live, buffer);
  }
  for (const Mark& mark : MarksSince(table, from)) {
    if (mark.others > 1) timeline_.Add(mark.time, {.allocations = mark.others / 2, .frees = mark.others / 2});
    if (mark.buffer == nullptr) continue;
    const Held& held = add(live, *mark.buffer);
    const Held drawn = timeline_.Now(held.pool, held.facts);
    if (held.bytes > drawn.bytes && held.count > drawn.count)
      timeline_.Allocate(mark.time, held.pool, held.facts, held.bytes - drawn.bytes);
  }
  std::vector<Held> all;
  all.reserve(live.size());
  for (const auto& [key, held] : live) all.push_back(held);
  timeline_.Restate(last_time_, all);
}

void JobFollower::Advance(Nanos until) {
  // The last batch's room serves for the next, since fresh pages cost more than their events. A burst's is
  // let go.
  events_.swap(waiting_);
  if (waiting_.capacity() > 2 * events_.size()) waiting_ = std::vector<Event>();
  // A time that has not come yet is a lie, or of another clock, and must not hold the rest back.
  const auto can_wait = [&, now = Now()](const Event& event) {
    return event.time > until && event.time <= now;
  };
  const auto later = std::find_if_not(events_.rbegin(), events_.rend(), can_wait).base();
  waiting_.assign(later, events_.end());
  events_.erase(later, events_.end());

  for (const ledger::PoolId id : std::exchange(finished_, {})) pools_.erase(id);
  if (waiting_.empty()) finished_.swap(closed_);
  last_pool_ = nullptr;
  for (auto& [id, pool] : pools_) pool.before = pool.highest = pool.used;
  for (const Event& event : events_) {
    if (event.type == EventType::kGap) {
      for (auto& [id, pool] : pools_) pool.used = pool.since_sample.least = 0;
    }
    FollowedPool* const found = event.type <= EventType::kFree ? FindPool(event.pool + 1) : nullptr;
    if (found == nullptr) continue;
    FollowedPool& pool = *found;
    const Bytes bytes = event.bytes_per_bank * pool.banks;
    pool.used += event.type == EventType::kAllocate ? bytes : -std::min(bytes, pool.used);
    pool.highest = std::max(pool.highest, pool.used);
    pool.since_sample.least = std::min(pool.since_sample.least, pool.used);
  }
  active_.clear();
  for (auto& [id, pool] : pools_) {
    pool.since_sample.most = std::max(pool.since_sample.most, pool.highest);
    if (pool.highest > 0) active_.push_back(&pool);
  }
}

void JobFollower::End(Nanos alive, Nanos gone) {
  for (auto& [id, pool] : pools_) pool.end = {alive, gone};
}

void JobFollower::RaiseOwnPeaks() {
  PerKind<size_t> pools;
  for (const FollowedPool* pool : active_) ++pools[pool->kind];
  std::map<std::pair<ledger::ChipNumber, Kind>, std::vector<const FollowedPool*>> stacked;
  for (const FollowedPool* pool : active_) {
    if (pools[pool->kind] == 1 || events_.empty()) continue;  // The ledger itself keeps a lone pool's peak.
    for (const ledger::ChipNumber chip : pool->chips) stacked[{chip, pool->kind}].push_back(pool);
  }
  for (const auto& [place, sharers] : stacked) {
    Bounds& peak = own_peaks[place.first][place.second];
    peak.least = peak.most = HighestSum(sharers, peak.least).least;
  }
}

ChipBounds JobFollower::TakeExtremes() {
  ChipBounds extremes;
  for (auto& [id, pool] : pools_) {
    const Bounds bounds = std::exchange(pool.since_sample, {pool.used, pool.used});
    if (bounds.most == 0) continue;
    for (const ledger::ChipNumber chip : pool.chips)
      extremes[chip][pool.kind] = CertainSum(extremes[chip][pool.kind], bounds);
  }
  return extremes;
}

Timeline JobFollower::BuildTimeline() {
  Timeline timeline = timeline_.Build();
  timeline.drawn_until = drawn_until_;
  return timeline;
}

}  // namespace ttmem
