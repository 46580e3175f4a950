#include "ledger/read/follower.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_map>

namespace ttmem::ledger {
namespace {

using layout::Block;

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
  if (event.kind == EventKind::kFailure) highest_detail = static_cast<uint8_t>(kLastFailureClass);
  if (event.kind == EventKind::kHazard) highest_detail = static_cast<uint8_t>(HazardType::kMeshOverlap);
  if (event.kind == EventKind::kUse) highest_detail = static_cast<uint8_t>(Access::kCollect);
  return event.kind >= EventKind::kAllocate && event.kind <= kLastEventKind && event.detail <= highest_detail;
}

ArrayView<layout::Slot> SlotsOf(View& view, uint32_t shard) {
  return {view, offsetof(layout::Header, slots) + shard * sizeof(layout::Array)};
}

// Visits the events of sorted runs in time order. A tournament has no branch to mispredict, unlike a heap.
template <typename Visit>
void Merge(std::span<const EventRun, kShards> runs, Visit visit) {
  constexpr int kLevels = std::countr_zero(kShards);
  constexpr uint64_t kEnded = std::numeric_limits<uint64_t>::max();
  std::array<std::span<const Event>, kShards> rest;
  const auto key = [&](size_t shard) {  // Its time, then its shard. No time makes it kEnded.
    if (rest[shard].empty()) return kEnded;
    return (static_cast<uint64_t>(rest[shard].front().time) * kShards + shard) & kEnded >> 1;
  };
  std::array<uint64_t, 2 * kShards> tree;  // Node N has the lower key of nodes 2N and 2N + 1.
  for (size_t shard = 0; shard < kShards; ++shard) {
    rest[shard] = runs[shard].events();
    tree[kShards + shard] = key(shard);
  }
  for (size_t node = kShards - 1; node != 0; --node)
    tree[node] = std::min(tree[2 * node], tree[2 * node + 1]);
  for (uint64_t winner = tree[1]; winner != kEnded;) {
    const size_t shard = winner % kShards;
    visit(rest[shard].front());
    rest[shard] = rest[shard].subspan(1);
    winner = key(shard);
#pragma GCC unroll 4
    for (int level = 0; level < kLevels; ++level) {
      const size_t node = (kShards + shard) >> level;
      tree[node] = winner;
      winner = std::min(winner, tree[node ^ 1]);
    }
  }
}

}  // namespace

// Every slot of every shard, in the list that is to hold the live buffers, so that they are not held twice.
class Follower::Slots {
 public:
  Slots(std::vector<Buffer>& buffers, const PerShard<uint32_t>& counts) : buffers_(buffers) {
    for (uint32_t shard = 0; shard < kShards; ++shard) starts_[shard + 1] = starts_[shard] + counts[shard];
    buffers_.clear();
    buffers_.reserve(starts_.back() + starts_.back() / 8);
    buffers_.resize(starts_.back());
  }

  // A slot that was added during the scan goes to the end.
  Buffer& At(uint32_t shard, uint32_t slot) {
    if (starts_[shard] + slot < starts_[shard + 1]) return buffers_[starts_[shard] + slot];
    const auto [place, fresh] = added_.try_emplace(uint64_t{slot} * kShards + shard, buffers_.size());
    return fresh ? buffers_.emplace_back() : buffers_[place->second];
  }

 private:
  std::vector<Buffer>& buffers_;
  std::array<size_t, kShards + 1> starts_{};
  std::unordered_map<uint64_t, size_t> added_;
};

std::optional<Follower::Heads> Follower::ReadHeads() {
  PerShard<layout::ShardPulse> pulses;
  if (!view_.Read(offsetof(layout::Header, pulse.shards), pulses)) return std::nullopt;
  Heads heads;
  std::transform(pulses.begin(), pulses.end(), heads.begin(), [](const auto& pulse) { return pulse.head; });
  return heads;
}

// If it does, all that was read from it before is whole.
bool Follower::BlockHolds(uint32_t shard, uint32_t block, uint64_t position) {
  uint64_t tag = 0;
  return view_.Read(BlockOffset(block), tag) && tag == Block::Tag(shard, position);
}

// Copies the events from `from` up to the head, newest block first. If they all lie in one block, checking it
// is left to the caller, who can often tell more cheaply.
bool Follower::ReadRun(uint32_t shard, uint64_t from, layout::Head head, Event* into) {
  const bool one_block = Block::Tag(shard, from) == Block::Tag(shard, head.count() - 1);
  uint32_t block = head.block();
  for (uint64_t end = head.count(); end > from;) {
    if (block >= block_count_) return view_.Fault("a ring leads outside its blocks");
    const uint64_t start = std::max(from, (end - 1) / Block::kEvents * Block::kEvents);
    const auto events = std::as_writable_bytes(std::span(into + (start - from), end - start));
    const uint64_t offset =
        BlockOffset(block) + offsetof(Block, events) + start % Block::kEvents * sizeof(Event);
    // Every block but the oldest is read from its start, which names the block before it.
    std::array<uint32_t, (offsetof(Block, events) - offsetof(Block, previous)) / sizeof(uint32_t)> link{};
    const auto lead = std::as_writable_bytes(std::span(link)).first(start > from ? sizeof link : 0);
    if (!view_.ReadBoth(offset - lead.size(), lead, events)) return false;
    if (!one_block && !BlockHolds(shard, block, start)) return false;
    block = link[0];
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
    EventRun& run = runs[shard];
    const size_t old_size = run.size();
    Event* const fresh = run.Extend(Ahead((*second)[shard], positions[shard]));
    if (!ReadRun(shard, positions[shard], (*second)[shard], fresh)) return false;
    certain[shard] = old_size + Ahead((*first)[shard], positions[shard]);
    if (certain[shard] > old_size) cutoff = std::max(cutoff, run.events()[certain[shard] - 1].time);
  }

  // A shard that has not filled the block that we read cannot have given it up.
  const std::optional<Heads> after = ReadHeads();
  if (!after) return false;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    const layout::Head head = (*second)[shard];
    if (head.count() == positions[shard]) continue;
    const bool unfilled = Block::Tag(shard, (*after)[shard].count()) == Block::Tag(shard, head.count() - 1);
    if (!unfilled && !BlockHolds(shard, head.block(), head.count() - 1)) return false;
  }

  for (uint32_t shard = 0; shard < kShards; ++shard) {
    EventRun& run = runs[shard];
    positions[shard] = (*second)[shard].count();
    for (; run.size() > certain[shard] && run.events().back().time > cutoff; --positions[shard])
      run.Truncate(run.size() - 1);
  }
  return true;
}

void Follower::Drain(Batch& batch) {
  batch.events.clear();
  batch.lost = 0;
  static thread_local Runs runs;  // Shared by all ledgers, so that it stays in the cache.
  for (EventRun& run : runs) run.Truncate(0);
  if (!Collect(positions_, runs)) {
    const Heads heads = ReadHeads().value_or(Heads{});
    for (uint32_t shard = 0; shard < kShards; ++shard) batch.lost += Ahead(heads[shard], positions_[shard]);
    return;
  }
  Merge(runs, [&](const Event& event) {
    if (!WellFormed(event)) {
      view_.Fault("an event is malformed");
    } else if (event.kind != EventKind::kLabel) {
      batch.events.push_back(event);
    }
  });
}

// Redoes on a scanned table the events that end at position `end`.
bool Follower::Replay(uint32_t shard, std::span<const Event> run, uint64_t end, Slots& slots) {
  const uint32_t count = run.empty() ? 0 : SlotsOf(view_, shard).Count();
  uint64_t position = end - run.size();
  for (const Event& event : run) {
    const uint64_t generation = layout::Slot::Generation(shard, position++);
    if (!WellFormed(event)) return view_.Fault("an event is malformed");
    if (event.kind > EventKind::kLabel && event.kind != EventKind::kDescribe) continue;
    if (event.slot >= count) return view_.Fault("an event lies outside its table");
    Buffer& slot = slots.At(shard, event.slot);
    if (event.kind == EventKind::kAllocate) {
      slot = {generation, event.address, event.bytes, event.requested_bytes,
              event.time, event.id,      event.facts};
    } else if (event.kind == EventKind::kFree) {
      slot.generation = 0;
    } else if (event.kind == EventKind::kDescribe) {
      slot.facts = event.facts;
    } else {
      slot.label = event.id;
    }
  }
  return true;
}

// Scans the table, then replays every event that may have touched it meanwhile. A slot that was caught half
// written is put right, because its event was in the ring before the first of its stores.
bool Follower::Scan(Positions& positions, Table& table) {
  PerShard<layout::ShardPulse> pulses;
  if (!view_.Read(offsetof(layout::Header, pulse.shards), pulses)) return false;
  Runs runs;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    const layout::Head head = pulses[shard].head;
    positions[shard] = head.count();
    // The last event may be unfinished. If its block has gone to another shard, the writer has got beyond it.
    Event last;
    if (head.count() != 0 && ReadRun(shard, head.count() - 1, head, &last) &&
        BlockHolds(shard, head.block(), head.count() - 1)) {
      *runs[shard].Extend(1) = last;
    }
  }

  bool whole = true;
  const auto keep_up = [&] {
    size_t events = 0;
    for (const EventRun& run : runs) events += run.size();
    whole = whole && events < kMaxReplayedEvents && Collect(positions, runs);
  };
  PerShard<uint32_t> counts;
  uint64_t total = 0;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    counts[shard] = SlotsOf(view_, shard).Count();
    total += counts[shard];
  }
  if (!view_.Holds(total * sizeof(layout::Slot))) return view_.Fault("a table is longer than the file");
  Slots slots(table.buffers, counts);
  std::vector<layout::Slot> scanned;
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    const uint32_t count = counts[shard];
    ArrayView<layout::Slot> array = SlotsOf(view_, shard);
    if (count != 0 && array.Count() < count) return view_.Fault("a table has shrunk");
    for (uint32_t first = 0; first < count; first += kSlotsBetweenCollections) {
      if (count > kSlotsBetweenCollections) keep_up();
      scanned.resize(std::min(count - first, kSlotsBetweenCollections));
      if (!array.Read(first, scanned)) return false;
      std::transform(scanned.begin(), scanned.end(), &slots.At(shard, first),
                     [](const layout::Slot& slot) { return layout::Unpack(slot); });
    }
  }
  keep_up();
  for (uint32_t shard = 0; shard < kShards; ++shard) {
    const std::span<const Event> run = runs[shard].events();
    table.shards[shard] = {positions[shard], run.empty() ? pulses[shard].last_event : run.back().time};
    whole = whole && Replay(shard, run, positions[shard], slots);
  }
  return whole;
}

uint64_t Follower::CountSlots() {
  PerShard<layout::Array> arrays;
  if (!view_.Read(offsetof(layout::Header, slots), arrays)) return 0;
  uint64_t total = 0;
  for (const layout::Array& array : arrays) total += array.count;
  return total;
}

Table Follower::CopyTable(bool follow) {
  Table table;
  Positions positions = positions_;
  for (int attempt = 0; attempt < kCopyAttempts; ++attempt) {
    table.consistent = Scan(positions, table) && view_.damage().empty();
    if (table.consistent || !view_.damage().empty()) break;
  }
  std::erase_if(table.buffers, [](const Buffer& buffer) { return buffer.generation == 0; });
  if (table.buffers.size() < table.buffers.capacity() / 4) table.buffers.shrink_to_fit();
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
