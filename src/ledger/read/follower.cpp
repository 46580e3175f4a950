#include "ledger/read/follower.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace ttmem::ledger {
namespace {

using layout::Block;
using layout::kShards;

constexpr int kCopyAttempts = 4;
constexpr uint32_t kSlotsBetweenCollections = 8192;
constexpr size_t kMaxReplayedEvents = 2'000'000;

uint64_t Ahead(layout::Head head, uint64_t position) {
  return head.count() > position ? head.count() - position : 0;
}

bool WellFormed(const Event& event) {
  uint8_t highest_detail = 0;
  if (event.kind == EventKind::kFree) highest_detail = kFreedByReuse;
  if (event.kind == EventKind::kProgramBuffers)
    highest_detail = static_cast<uint8_t>(ProgramBufferKind::kDataflow);
  if (event.kind == EventKind::kFailure) highest_detail = static_cast<uint8_t>(FailureClass::kTraceRegion);
  return event.kind >= EventKind::kAllocate && event.kind <= EventKind::kFailure &&
         event.detail <= highest_detail;
}

ArrayView<layout::Slot> SlotsOf(View& view, uint32_t shard) {
  return {view, offsetof(layout::Header, slots) + shard * sizeof(layout::Array)};
}

// Visits the events of sorted runs in time order. With so few runs, a scan without branches beats a heap.
template <typename Visit>
void Merge(std::span<const std::vector<Event>, kShards> runs, Visit visit) {
  std::array<std::span<const Event>, kShards> rest;
  std::array<Nanos, kShards> times{};
  size_t active = 0;
  for (const std::vector<Event>& run : runs) {
    if (run.empty()) continue;
    times[active] = run.front().time;
    rest[active++] = run;
  }
  while (active != 0) {
    size_t first = 0;
    Nanos earliest = times[0];
    for (size_t i = 1; i < active; ++i) {
      first = times[i] < earliest ? i : first;
      earliest = std::min(earliest, times[i]);
    }
    visit(rest[first].front());
    rest[first] = rest[first].subspan(1);
    if (rest[first].empty()) rest[first] = rest[--active];
    if (!rest[first].empty()) times[first] = rest[first].front().time;
  }
}

}  // namespace

bool Follower::Behind(const layout::Pulse& pulse) const {
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    if (Ahead(pulse.shards[shard].head, positions_[shard]) != 0) return true;
  }
  return false;
}

std::optional<Follower::Heads> Follower::ReadHeads() {
  PerShard<layout::ShardPulse> pulses;
  if (!view_.Read(offsetof(layout::Header, pulse.shards), pulses)) return std::nullopt;
  Heads heads;
  std::transform(pulses.begin(), pulses.end(), heads.begin(), [](const auto& pulse) { return pulse.head; });
  return heads;
}

// The block before this one, provided that this one still holds the position: then what was read from it is
// whole.
std::optional<uint32_t> Follower::CheckBlock(uint32_t shard, uint32_t block, uint64_t position) {
  uint32_t previous = 0;
  uint64_t tag = 0;
  const bool read = view_.Read(BlockOffset(block) + offsetof(Block, previous), previous) &&
                    view_.Read(BlockOffset(block), tag);
  return read && tag == Block::Tag(shard, position) ? std::optional(previous) : std::nullopt;
}

// Copies the events from `from` up to the head, newest block first. If they all lie in one block, checking it
// is left to the caller, who can often tell more cheaply.
bool Follower::ReadRun(uint32_t shard, uint64_t from, layout::Head head, Event* into) {
  const bool one_block = Block::Tag(shard, from) == Block::Tag(shard, head.count() - 1);
  uint32_t block = head.block();
  for (uint64_t end = head.count(); end > from;) {
    if (block >= block_count_) return view_.Fault("a ring leads outside its blocks");
    const uint64_t start = std::max(from, (end - 1) / Block::kEvents * Block::kEvents);
    const uint64_t offset =
        BlockOffset(block) + offsetof(Block, events) + start % Block::kEvents * sizeof(Event);
    if (!view_.ReadBytes(offset, into + (start - from), (end - start) * sizeof(Event))) return false;
    if (one_block) break;
    const std::optional<uint32_t> previous = CheckBlock(shard, block, start);
    if (!previous) return false;
    block = *previous;
    end = start;
  }
  return true;
}

// Appends the new events to `runs` and advances `positions`; false, with the positions as they were, if some
// are gone.
//
// The heads cannot be read at one instant, so one reading may have an event and lack an earlier one of
// another shard. A second reading has everything that came before any event of the first. We take that much
// and leave the rest.
bool Follower::Collect(Positions& positions, Runs& runs) {
  const std::optional<Heads> first = ReadHeads();
  const std::optional<Heads> second = ReadHeads();
  if (!first || !second) return false;
  uint64_t total = 0;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    if ((*first)[shard].count() < positions[shard] || (*second)[shard].count() < (*first)[shard].count()) {
      return view_.Fault("a ring ran backwards");
    }
    total += Ahead((*second)[shard], positions[shard]);
  }
  if (total == 0) return true;
  if (total > uint64_t{block_count_} * Block::kEvents) return false;

  PerShard<size_t> certain{};  // The length of each run as of the first reading.
  Nanos cutoff = std::numeric_limits<Nanos>::min();
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    std::vector<Event>& run = runs[shard];
    const size_t old_size = run.size();
    run.resize(old_size + Ahead((*second)[shard], positions[shard]));
    if (!ReadRun(shard, positions[shard], (*second)[shard], run.data() + old_size)) return false;
    certain[shard] = old_size + Ahead((*first)[shard], positions[shard]);
    if (certain[shard] > old_size) cutoff = std::max(cutoff, run[certain[shard] - 1].time);
  }

  // A shard that has not filled the block that we read cannot have given it up.
  const std::optional<Heads> after = ReadHeads();
  if (!after) return false;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    const layout::Head head = (*second)[shard];
    if (head.count() == positions[shard]) continue;
    const bool unfilled = Block::Tag(shard, (*after)[shard].count()) == Block::Tag(shard, head.count() - 1);
    if (!unfilled && !CheckBlock(shard, head.block(), head.count() - 1)) return false;
  }

  for (uint32_t shard = 0; shard < kShards; ++shard) {
    std::vector<Event>& run = runs[shard];
    positions[shard] = (*second)[shard].count();
    for (; run.size() > certain[shard] && run.back().time > cutoff; --positions[shard]) run.pop_back();
  }
  return true;
}

void Follower::Drain(Batch& batch) {
  batch.events.clear();
  batch.lost = 0;
  for (std::vector<Event>& run : runs_) run.clear();
  if (!Collect(positions_, runs_)) {
    const Heads heads = ReadHeads().value_or(Heads{});
    for (uint32_t shard = 0; shard < kShards; ++shard) batch.lost += Ahead(heads[shard], positions_[shard]);
    batch.fill = batch.lost != 0 ? 1 : 0;
    return;
  }
  size_t count = 0;
  Merge(runs_, [&](const Event& event) {
    ++count;
    if (!WellFormed(event)) {
      view_.Fault("an event is malformed");
    } else if (event.kind != EventKind::kLabel) {
      batch.events.push_back(event);
    }
  });
  batch.fill = std::min(1.0, static_cast<double>(count) / ((block_count_ - kShards) * Block::kEvents));
}

// Redoes on a scanned table the events that end at position `end`.
bool Follower::Replay(uint32_t shard, const std::vector<Event>& run, uint64_t end,
                      std::vector<layout::Slot>& slots) {
  if (!run.empty()) slots.resize(SlotsOf(view_, shard).Count());
  uint64_t position = end - run.size();
  for (const Event& event : run) {
    const uint64_t generation = layout::Slot::Generation(shard, position++);
    if (!WellFormed(event)) return view_.Fault("an event is malformed");
    if (event.kind > EventKind::kLabel) continue;
    if (event.slot >= slots.size()) return view_.Fault("an event lies outside its table");
    layout::Slot& slot = slots[event.slot];
    if (event.kind == EventKind::kAllocate) {
      slot = {generation, event.address, event.bytes, event.requested_bytes,
              event.time, event.id,      event.site};
    } else if (event.kind == EventKind::kFree) {
      slot.generation = 0;
    } else {
      slot.label = event.id;
    }
  }
  return true;
}

// Scans the table, then replays every event that may have touched it meanwhile. A slot that was caught half
// written is put right, because its event was in the ring before the first of its stores.
bool Follower::Scan(Positions& positions, Slots& slots) {
  const std::optional<Heads> heads = ReadHeads();
  if (!heads) return false;
  Runs runs;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    const layout::Head head = (*heads)[shard];
    positions[shard] = head.count();
    // The last event may be unfinished. If its block has gone to another shard, the writer has got beyond it.
    Event last;
    if (head.count() != 0 && ReadRun(shard, head.count() - 1, head, &last) &&
        CheckBlock(shard, head.block(), head.count() - 1)) {
      runs[shard].push_back(last);
    }
  }

  bool whole = true;
  const auto keep_up = [&] {
    size_t events = 0;
    for (const std::vector<Event>& run : runs) events += run.size();
    whole = whole && events < kMaxReplayedEvents && Collect(positions, runs);
  };
  uint64_t total = 0;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    ArrayView<layout::Slot> array = SlotsOf(view_, shard);
    const uint32_t count = array.Count();
    total += count;
    if (!view_.Holds(total * sizeof(layout::Slot))) return view_.Fault("a table is longer than the file");
    slots[shard].assign(count, {});
    for (uint32_t first = 0; first < count; first += kSlotsBetweenCollections) {
      if (count > kSlotsBetweenCollections) keep_up();
      const uint32_t length = std::min(count - first, kSlotsBetweenCollections);
      if (!array.Read(first, std::span(slots[shard]).subspan(first, length))) return false;
    }
  }
  keep_up();
  for (uint32_t shard = 0; whole && shard < kShards; ++shard)
    whole = Replay(shard, runs[shard], positions[shard], slots[shard]);
  return whole;
}

Table Follower::CopyTable(bool follow) {
  Table table;
  Positions positions = positions_;
  Slots slots;
  for (int attempt = 0; attempt < kCopyAttempts; ++attempt) {
    table.consistent = Scan(positions, slots) && view_.damage().empty();
    if (table.consistent || !view_.damage().empty()) break;
  }
  for (std::vector<layout::Slot>& scanned : slots) {
    for (const layout::Slot& slot : std::exchange(scanned, {})) {
      if (slot.generation != 0) table.buffers.push_back(layout::Unpack(slot));
    }
  }
  std::sort(table.buffers.begin(), table.buffers.end(), [](const Buffer& a, const Buffer& b) {
    return std::tie(a.pool, a.address) < std::tie(b.pool, b.address);
  });
  if (follow) {
    for (uint32_t shard = 0; shard < kShards; ++shard)
      table.skipped += std::max(positions[shard], positions_[shard]) - positions_[shard];
    positions_ = positions;
  }
  return table;
}

}  // namespace ttmem::ledger
