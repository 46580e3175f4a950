#include "sources/ledger/job_follower.h"

#include <algorithm>
#include <utility>

namespace ttmem {
namespace {

constexpr size_t kMostRanges = 2048;  // In a pool. An event may move them all.

// How many events can be marked in the time that a pass over a table takes.
size_t MarksWorth(const ledger::Table& table) { return 4096 + 4 * table.buffers.size(); }

}  // namespace

Bytes PeakOfSum(const std::vector<const PoolTrace*>& traces, Bytes known) {
  Bytes total = 0, bound = 0;
  for (const PoolTrace* trace : traces) total += trace->before, bound += trace->highest;
  if (bound <= known || traces.size() == 1) return std::max(bound, known);

  std::vector<std::pair<Nanos, Bytes>> changes;  // A free is added modulo 2^64.
  for (const PoolTrace* trace : traces) {
    const size_t earlier = changes.size();
    for (const Event& event : *trace->events) {
      if (event.pool != trace->pool || event.type > EventType::kFree) continue;
      const Bytes bytes = event.bytes_per_bank * trace->banks;
      changes.emplace_back(event.time, event.type == EventType::kAllocate ? bytes : -bytes);
    }
    std::inplace_merge(changes.begin(), changes.begin() + earlier, changes.end(),
                       [](auto& a, auto& b) { return a.first < b.first; });
  }
  known = std::max(known, total);
  for (const auto& [time, bytes] : changes) known = std::max(known, std::min(total += bytes, bound));
  return known;
}

JobFollower::News JobFollower::Look() {
  looked_at_ = reader_.ReadStamp();
  return {looked_at_.events - std::min(folded_.events, looked_at_.events),
          looked_at_.revision != folded_.revision};
}

void JobFollower::Advance() {
  for (const ledger::PoolId id : closed_) pools_.erase(id);
  closed_.clear();
  last_pool_ = nullptr;
  events_.clear();
  for (auto& [id, trace] : pools_) trace.before = trace.highest = trace.used;

  static thread_local ledger::Batch batch;  // Shared, so that each job does not keep room for a whole ring.
  if (std::exchange(folded_, looked_at_).events != looked_at_.events) {
    reader_.Drain(batch);
    marks_unasked_ += batch.events.size();
    if (keeps_ranges_ && (batch.lost > 0 || marks_unasked_ > marks_worth_)) DropRanges();
    if (batch.lost > 0) Resynchronise();
    for (const ledger::Event& event : batch.events) {
      event.kind <= ledger::EventKind::kFree ? FoldBuffer(event) : FoldOther(event);
    }
    seen_any_ = seen_any_ || !events_.empty();
  }
  if (events_.empty()) events_.shrink_to_fit();
  active_.clear();
  for (auto& [id, trace] : pools_) {
    trace.swing.high = std::max(trace.swing.high, trace.highest);
    if (trace.highest > 0) active_.push_back(&trace);
  }
}

std::map<ledger::ChipNumber, PerKind<Swing>> JobFollower::TakeSwings() {
  std::map<ledger::ChipNumber, PerKind<Swing>> swings;
  for (auto& [id, trace] : pools_) {
    const Swing swing = std::exchange(trace.swing, {trace.used, trace.used});
    if (swing.high == 0) continue;
    for (const ledger::ChipNumber chip : trace.chips) swings[chip][trace.kind].Add(swing);
  }
  return swings;
}

void JobFollower::Mark(PoolTrace& trace, Bytes address, Bytes size, bool used) {
  if (!trace.opaque) trace.ranges.Mark(address, size, used);
  if (trace.ranges.size() > kMostRanges) DropRanges();
}

void JobFollower::DropRanges() {
  keeps_ranges_ = false;
  for (auto& [id, trace] : pools_) trace.ranges = {};
}

// The table is newer than the events that were folded. Those in between are marked twice, which does no harm,
// and a pool that has had none before them is still empty.
void JobFollower::KeepRanges(const ledger::Table& table) {
  DropRanges();
  keeps_ranges_ = table.consistent;
  marks_worth_ = MarksWorth(table);
  marks_unasked_ = 0;
  for (auto buffer = table.buffers.begin(); keeps_ranges_ && buffer != table.buffers.end(); ++buffer) {
    const auto trace = pools_.find(buffer->pool);
    if (trace != pools_.end()) Mark(trace->second, buffer->address, buffer->bytes_per_bank, true);
  }
}

std::optional<std::vector<PoolContent>> JobFollower::Contents(const std::vector<Pool>& pools) {
  if (!keeps_ranges_) return std::nullopt;
  marks_unasked_ = 0;
  std::vector<PoolContent> contents;
  for (const Pool& pool : pools) {
    PoolContent& content = contents.emplace_back(PoolContent{0, pool.capacity_bytes_per_bank});
    if (const auto found = pools_.find(contents.size()); found != pools_.end()) {
      const PoolTrace& trace = found->second;
      content = {trace.used / pool.banks, trace.ranges.LargestFree(pool.base, pool.capacity_bytes_per_bank)};
    }
  }
  return contents;
}

PoolTrace* JobFollower::FindPool(ledger::PoolId id) {
  if (const auto found = pools_.find(id); found != pools_.end()) return last_pool_ = &found->second;
  const std::optional<ledger::Pool> pool = reader_.ReadPool(id);
  if (!pool) return nullptr;
  return &(pools_[id] = {.pool = id - 1,
                         .kind = static_cast<Kind>(pool->shape.kind),
                         .banks = pool->shape.banks,
                         .chips = reader_.ReadGroup(pool->shape.group).value_or(ledger::Group()).chips,
                         .events = &events_,
                         .opaque = pool->shape.opaque});
}

inline void JobFollower::FoldBuffer(const ledger::Event& event) {
  PoolTrace* const trace =
      last_pool_ != nullptr && last_pool_->pool == event.id - 1 ? last_pool_ : FindPool(event.id);
  if (trace == nullptr) return;
  const bool allocates = event.kind == ledger::EventKind::kAllocate;
  const Bytes bytes = event.bytes * trace->banks;
  const Bytes change = allocates ? bytes : -std::min(bytes, trace->used);
  const Bytes used = trace->used += change;
  trace->highest = std::max(trace->highest, used);
  trace->swing.low = std::min(trace->swing.low, used);
  if (keeps_ranges_) Mark(*trace, event.address, event.bytes, allocates);
  allocates ? timeline_.Allocate(event.time, trace->pool, event.facts, bytes)
            : timeline_.Free(event.time, trace->pool, event.facts, bytes);
  // In place: copying a temporary that was just written field by field stalls the processor.
  events_.emplace_back() = {event.time,           allocates ? EventType::kAllocate : EventType::kFree,
                            trace->pool,          event.facts,
                            event.address,        event.bytes,
                            event.requested_bytes};
}

void JobFollower::FoldOther(const ledger::Event& event) {
  using enum ledger::EventKind;
  const auto emit = [&](EventType type, Bytes address) {
    events_.push_back({event.time, type, 0, event.facts, address, event.bytes});
  };
  if (event.kind == kWork) {
    timeline_.Add(event.time, {.launches = event.bytes});
  } else if (const PoolTrace* trace = event.kind == kDescribe ? FindPool(event.id) : nullptr) {
    timeline_.Describe(event.time, trace->pool, event.requested_bytes, event.facts,
                       event.bytes * trace->banks);
    events_.push_back(
        {event.time, EventType::kDescribe, trace->pool, event.facts, event.address, event.bytes});
  } else if (event.kind == kPoolClosed) {
    closed_.push_back(event.id);
  } else if (event.kind == kKernelLoad || event.kind == kKernelUnload) {
    emit(event.kind == kKernelLoad ? EventType::kKernelLoad : EventType::kKernelUnload, event.id);
  } else if (event.kind == kFailure) {
    ++failure_count_;
    emit(EventType::kFailure, 0);
  }
}

void JobFollower::Resynchronise() {
  ledger::Table table = reader_.Resync();
  missed_events_ += table.skipped;
  failure_count_ = reader_.CountFailures();
  std::sort(table.buffers.begin(), table.buffers.end(), [](auto& a, auto& b) { return a.time < b.time; });

  // If this is our first look, the buffers' ages tell what there is to tell of the past.
  const Nanos gap = seen_any_ ? reader_.ReadStatus().last_event : reader_.identity().start;
  events_.push_back({.time = gap, .type = EventType::kGap});
  for (auto& [id, trace] : pools_) trace.before = trace.highest = trace.used = trace.swing.low = 0;
  std::vector<Held> live;
  for (const ledger::Buffer& buffer : table.buffers) {
    PoolTrace* trace = FindPool(buffer.pool);
    if (trace == nullptr) continue;
    const Bytes bytes = buffer.bytes_per_bank * trace->banks;
    trace->highest = trace->used += bytes;
    const Nanos time = seen_any_ ? gap : buffer.time;
    events_.push_back(
        {time, EventType::kAllocate, trace->pool, buffer.facts, buffer.address, buffer.bytes_per_bank});
    if (seen_any_) {
      live.push_back({trace->pool, buffer.facts, 1, bytes});
    } else {
      timeline_.Allocate(time, trace->pool, buffer.facts, bytes);
    }
  }
  if (seen_any_) timeline_.Restate(gap, live);
}

}  // namespace ttmem
