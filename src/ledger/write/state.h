// All that a Writer keeps.
// Locks are taken in this order: the catalog's, the shards' in ascending order, the windows' or the names',
// the file's.
#pragma once

#include "ledger/write/failures.h"
#include "ledger/write/launches.h"
#include "ledger/write/names.h"
#include "ledger/write/shard.h"
#include "ledger/write/traces.h"
#include "ledger/write/windows.h"

// A benchmark builds the writer with fewer, to show what sharding gains.
#ifndef TTMEM_LEDGER_SHARDS_USED
#define TTMEM_LEDGER_SHARDS_USED layout::kShards
#endif

namespace ttmem::ledger {

inline constexpr size_t kClosedPoolsWithShares = 64;

template <uint32_t... kNumbers>
Shards MakeShards(File& file, BlockStock& stock, std::integer_sequence<uint32_t, kNumbers...>) {
  return {Shard(file, stock, kNumbers)...};
}

inline layout::Block* PlaceBlocks(File& file, uint32_t count) {
  const Region region = file.Allocate(uint64_t{count} * sizeof(layout::Block));
  file.header().origin.blocks = region.offset;
  file.header().origin.block_count = count;
  return reinterpret_cast<layout::Block*>(region.data);
}

struct WriterState {
  WriterState(std::unique_ptr<File> made, uint32_t blocks)
      : file(std::move(made)), stock(PlaceBlocks(*file, blocks), blocks) {}

  // An allocator takes its calls one at a time, so its pool gains nothing from more than one shard, and is
  // likelier to find one in the cache. Any thread may report to an opaque pool at any time.
  Shard& ShardOf(const layout::PoolRecord& pool, PoolId id, uint64_t address) {
    return shards[((pool.shape.opaque != 0 ? address : id) * kGoldenRatio >> 60) % TTMEM_LEDGER_SHARDS_USED];
  }

  // Passes on the id of a new record, or counts its loss.
  uint32_t Added(uint32_t id) {
    if (id == 0) Add(pulse.losses.records, 1);
    file->Revise();
    return id;
  }

  // For the rare events, once their records are written.
  void Note(const Event& event) {
    file->Revise();
    const Hold hold(shards[0].lock);
    shards[0].Note(event);
  }

  void NoteTrace(EventKind kind, TraceId id, const Trace& trace, FactsId facts) {
    const Hold hold(shards[0].lock);
    shards[0].Note({.address = trace.number,
                    .bytes = trace.capture.counted_bytes,
                    .requested_bytes = trace.capture.launches,
                    .id = id,
                    .facts = facts,
                    .kind = kind});
  }

  void NoteMarginInWindows(int64_t margin) {
    if (open_windows != 0) [[unlikely]] {
      windows.NoteMargin(margin);
    }
  }

  std::optional<Buffer> Find(PoolId pool, uint64_t address);
  // `change` gives the facts that the buffer is to have, and may take long. False if it is not live.
  bool Redescribe(PoolId pool, uint64_t address, bool from_the_start, const auto& recall, const auto& change);
  [[gnu::cold, gnu::noinline]] void Tighten(OpId op, const LaunchedProgram& program, Ceiling ceiling,
                                            Margin margin);
  void Empty(PoolId id, EventKind kind);
  void RetireShares(PoolId closed);

  const std::unique_ptr<File> file;
  layout::Header& header = file->header();
  layout::Pulse& pulse = header.pulse;
  std::atomic<uint32_t> open_windows = 0;
  SharedArray<layout::PoolRecord> pools{*file, header.pools};
  SharedArray<layout::GroupRecord> groups{*file, header.groups};
  alignas(layout::kCacheLine) BlockStock stock;
  Shards shards = MakeShards(*file, stock, std::make_integer_sequence<uint32_t, layout::kShards>());
  Names names{*file};
  Windows windows{*file, pools, groups, names, open_windows};
  LaunchLog launches{*file};

  Lock catalog_lock;  // Guards what follows, and additions to `pools` and `groups`.
  SharedArray<layout::ChipRecord> chips{*file, header.chips};
  SharedArray<layout::KernelRecord> kernels{*file, header.kernels};
  Index kernel_index;
  FailureLog failures{*file};
  TraceLog traces{*file};
  std::array<PoolId, kClosedPoolsWithShares> recently_closed{};
  uint64_t closed_count = 0;
  std::array<PoolId, kPoolKinds> highest_closed{};  // By kind, among those no longer recent.
};

}  // namespace ttmem::ledger
