// The bytes of a ledger, version 2. docs/internals/ledger.md explains them, and says which changes raise
// kVersion.
//
// One process writes through a shared mapping, and may stop for good between any two stores. Readers copy
// with pread, take no lock and never write. Both rest on three rules:
//   - The file only grows, and nothing in it moves. Offsets count from its start.
//   - A thing is written before the one aligned word that makes it reachable: a count, a head, an id or a
//   serial.
//   - A change to the table is announced in the ring first, so replaying a shard's last event finishes it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "ledger/records.h"

namespace ttmem::ledger::layout {

static_assert(std::endian::native == std::endian::little);

inline constexpr std::array<char, 8> kMagic = {'t', 't', 'm', 'e', 'm', 'l', 'd', 'g'};
inline constexpr uint32_t kVersion = 2;
inline constexpr uint32_t kOldestVersion = 1;  // It differs only by lacking what is marked here.
using ledger::kShards;
inline constexpr size_t kCacheLine = 64;
inline constexpr uint64_t kMaxFileBytes = uint64_t{32} << 30;

// An array that grows by adding segments, each twice as long as the one before.
struct Array {
  static constexpr uint32_t kFirstLength = 64;
  static constexpr uint32_t kSegments = 23;

  static constexpr uint32_t SegmentOf(uint32_t index) { return std::bit_width(index / kFirstLength + 1) - 1; }
  static constexpr uint32_t Length(uint32_t segment) { return kFirstLength << segment; }
  static constexpr uint32_t Start(uint32_t segment) { return Length(segment) - kFirstLength; }

  uint32_t count;
  uint32_t unused;
  std::array<uint64_t, kSegments> segments;
};

// A string or a list of chips: this header, its bytes, and a NUL. Its id is its offset divided by
// kBlobAlignment.
struct Blob {
  uint32_t size;
  StringId id;
};
inline constexpr uint64_t kBlobAlignment = 8;
inline constexpr size_t kMaxBlobBytes = 4096;

// A job works mostly in one pool, so one shard may get every event. Rings therefore share one stock of
// blocks: a shard that fills its block trades it for the one that has been idle the longest.
struct Block {
  static constexpr uint32_t kEvents = 255;
  static constexpr uint64_t Tag(uint32_t shard, uint64_t position) {
    return (position / kEvents + 1) * kShards + shard;
  }

  uint64_t tag;       // Changes before any event is overwritten.
  uint32_t previous;  // The block that had this shard's events before these.
  std::array<uint32_t, 9> unused;
  std::array<Event, kEvents> events;
};
inline constexpr uint32_t kMinBlocks = 2 * kShards;
inline constexpr uint32_t kMaxBlocks = 4096;

// How many events a shard has had, and the block of the last, in one word so that they change together.
struct Head {
  static constexpr Head Of(uint64_t count, uint32_t block) { return {count << 16 | block}; }
  constexpr uint64_t count() const { return word >> 16; }
  constexpr uint32_t block() const { return word & 0xffff; }
  uint64_t word;
};

struct alignas(kCacheLine) ShardPulse {
  Head head;
  Nanos last_event;
  Nanos last_allocation;
};

// A place in a shard's table. The writer finds it through an index of its own, so buffers never move under a
// scan.
struct Slot {
  static constexpr uint64_t Generation(uint32_t shard, uint64_t position) {
    return (position + 1) * kShards + shard;
  }

  uint64_t generation;  // From the position of its kAllocate; 0 if the slot is free.
  uint64_t address;
  uint64_t bytes_per_bank;
  uint64_t requested_bytes;
  Nanos time;
  PoolId pool;
  FactsId facts;
  StringId label;  // Only in version 1.
  // For the writer alone: the buffer's Tally, or the next free slot. In a failure's copy, since version 2, 1
  // if the buffer is an input of the failing call.
  uint32_t link;
};

inline Buffer Unpack(const Slot& slot) {
  return {slot.generation, slot.address, slot.bytes_per_bank, slot.requested_bytes,
          slot.time,       slot.pool,    slot.facts,          slot.label};
}

// The buffers with the same facts in one pool and one shard. A peak only rises, so its value names it: the
// first change after a new peak saves the figures, and until then the current figures are those of the peak.
struct Tally {
  PoolId pool;  // 0 if the record is free.
  FactsId facts;
  uint64_t bytes;
  uint64_t saved_bytes;
  uint64_t saved_at_peak;
  uint32_t count;
  uint32_t saved_count;
};

struct ChipRecord {
  enum Flag : uint32_t {
    kHasUniqueId = 1,
    kHasDevice = 2,
    kHasGateway = 4,
    kRemote = 8,
    kMock = 16,
    kSimulated = 32,
    kHasLogicalId = 64
  };
  uint64_t unique_id;
  ChipNumber number;  // The last record with a number is the one that counts.
  uint32_t device;
  ChipNumber gateway;
  uint32_t flags;
  StringId arch;
  StringId board;
  StringId pci_address;
  uint32_t logical_id;
  bool operator==(const ChipRecord&) const = default;
};

struct GroupRecord {
  ProgramExtent latest;  // These two are the client API's, and in version 1 those of launches too.
  ProgramExtent highest;
  StringId chips;
  uint32_t unused;
};

struct Shape {
  static constexpr uint64_t kUnknown = ~uint64_t{0};
  uint64_t base;
  uint64_t capacity_per_bank;
  GroupId group;
  uint32_t banks;
  uint32_t alignment;
  PoolKind kind;
  uint8_t opaque;
  uint16_t unused;
};

inline Shape Pack(const PoolShape& shape) {
  return {shape.base,      shape.capacity_per_bank.value_or(Shape::kUnknown),
          shape.group,     shape.banks,
          shape.alignment, shape.kind,
          shape.opaque,    0};
}

inline PoolShape Unpack(const Shape& stored) {
  PoolShape shape{stored.group, stored.kind, stored.opaque != 0, stored.banks, stored.alignment, stored.base};
  if (stored.capacity_per_bank != Shape::kUnknown) shape.capacity_per_bank = stored.capacity_per_bank;
  return shape;
}

// Every event reads the first cache line and writes the second.
struct PoolRecord {
  Shape shape;
  Nanos opened;
  Nanos closed;  // 0 while it is open.
  uint32_t was_cleared;
  alignas(kCacheLine) uint64_t used;
  uint64_t peak;
  Nanos peak_time;
  // Of L1_SMALL and the trace region: 1 more than the size that the job gave, and how far from its own end of
  // the pool a buffer has ever reached. 0 if unknown.
  alignas(kCacheLine) uint64_t given;
  uint64_t reach;
  FactsId opened_at;
  uint32_t overfull;
};

// Chains share what lies at their bottom, and a FactsId is that of the top node.
struct Node {
  uint64_t position;
  FactsId under;  // Always a lower id; 0 at the bottom.
  StringId file;
  StringId text;
  uint32_t kind : 8;
  uint32_t witness : 24;  // An id in Header::witnesses, and no part of the node's identity. Since version 2.
};
inline constexpr size_t kMaxFrames = 256;

struct KernelRecord {
  uint64_t bytes;
  StringId name;
  StringId chips;
  FactsId facts;
  uint32_t type;
  Nanos time;
  uint32_t loaded;
  uint32_t unused;
};

// Written while `serial` is 0 and unchanged while it is not. A repeat is written to a spare record before the
// one that it replaces is withdrawn, so there is one more record than there are failures kept.
struct FailureRecord {
  static constexpr uint64_t kNoCopy = ~uint64_t{0};
  uint64_t serial;
  FailureFigures figures;
  Shape shape;  // If facts.pool is set.
  uint64_t used;
  uint64_t count;
  Nanos first_time;
  Nanos time;
  uint64_t body;  // The offset of the runtime's text. The Slots start kMaxBlobBytes later.
  uint64_t buffers;
  uint32_t text_size;
  uint32_t id;
  StringId op;
  uint32_t unused;
};
inline constexpr size_t kMaxFailures = 32;
// A job that captures a trace for each request must not fill the host's memory.
inline constexpr uint32_t kMaxTraces = 100'000, kMaxWritten = 1'000'000, kMaxHazards = 10'000;
// Nor must one that names a scope for each.
inline constexpr uint32_t kMaxOps = 65'536, kMaxChipSets = 65'536, kMaxTracedOps = 1'000'000;
inline constexpr uint32_t kMaxMeasured = 65'536;

// Fixed before the file gets its name.
struct Origin {
  std::array<char, 8> magic;
  uint32_t version;
  int32_t pid;
  uint64_t pid_namespace;
  uint64_t start_ticks;
  Nanos start;
  Nanos start_unix;
  uint64_t blocks;
  uint32_t block_count;
  StringId boot_id;
  StringId command;  // Each argument ends in a NUL.
  StringId cwd;
  StringId run_id;
  // Where and when the writer's code was loaded, which with LD_PRELOAD is at the start. Since version 2.
  StringId first_cwd;
  Nanos loaded_unix;
};

// All that a reader has to poll.
struct Pulse {
  static constexpr int32_t kNoStatus = -1;

  Nanos LastSignOfLife() const {
    Nanos last = last_launch;
    for (const ShardPulse& shard : shards) last = std::max(last, shard.last_event);
    return last;
  }

  uint64_t revision;
  Nanos exit_time;
  int32_t exit_status;
  uint32_t missing;
  StringId notice;
  uint32_t failures;  // The highest id.
  Losses losses;
  uint64_t launches;  // These two are only in version 1, in place of kLaunch.
  Nanos last_launch;
  Nanos found_ended;  // Stored by a later process, when it found this one gone.
  std::array<uint64_t, 2>
      hazards;  // By HazardType: all that there have been, whether they have a record or not.
  uint64_t dropped_traces;
  std::array<ShardPulse, kShards> shards;
};

struct Header {
  Origin origin;
  Pulse pulse;
  Array chips;
  Array groups;
  Array pools;
  Array kernels;
  Array nodes;
  std::array<Array, kShards> slots;
  std::array<Array, kShards> tallies;
  std::array<FailureRecord, kMaxFailures + 1> failures;
  Array witnesses;  // Since version 2, as are the rest.
  Array traces;
  Array written;
  Array hazards;
  Array chip_sets;
  Array ops;
  Array traced_ops;
  uint64_t unlisted_launches;  // Their ops found no room.
  Array measured;
  uint32_t measured_count;  // So many of those are the latest window's. It is 0 while they are replaced.
};
inline constexpr size_t kOldestHeaderBytes = offsetof(Header, witnesses);

static_assert(sizeof(Array) == 192 && sizeof(Event) == 48 && sizeof(Block) == 12288 && sizeof(Slot) == 56 &&
                  sizeof(Tally) == 40 && sizeof(ChipRecord) == 40 && sizeof(GroupRecord) == 72 &&
                  sizeof(PoolRecord) == 192 && sizeof(Node) == 24 && sizeof(Witness) == 24 &&
                  sizeof(KernelRecord) == 40 && sizeof(FailureRecord) == 168 && sizeof(Pulse) == 1152 &&
                  sizeof(Trace) == 80 && sizeof(Written) == 24 && sizeof(Hazard) == 112 &&
                  sizeof(ChipSet) == 184 && sizeof(Op) == 176 && sizeof(TracedOp) == 16 &&
                  offsetof(Header, failures) == 8384,
              "the layout has changed: raise kVersion");

}  // namespace ttmem::ledger::layout
