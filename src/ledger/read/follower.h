#pragma once

#include <array>
#include <utility>
#include <vector>

#include "ledger/read/view.h"
#include "ledger/reader.h"

namespace ttmem::ledger {

// One shard's events, in order. It keeps what it has cleared, since initialising that anew would cost as much
// as reading into it.
class EventRun {
 public:
  std::span<const Event> events() const { return {stored_.data(), size_}; }
  size_t size() const { return size_; }
  void Truncate(size_t size) { size_ = size; }
  // Returns the new part, for the caller to fill.
  Event* Extend(size_t count) {
    if (size_ + count > stored_.size()) stored_.resize(size_ + count);
    return stored_.data() + std::exchange(size_, size_ + count);
  }

 private:
  std::vector<Event> stored_;
  size_t size_ = 0;
};

// Reads the rings and the table of a writer that does not stop for it, or that has stopped anywhere.
class Follower {
 public:
  Follower(View& view, const layout::Origin& origin)
      : view_(view), blocks_(origin.blocks), block_count_(origin.block_count) {}

  void Drain(Batch& batch);
  uint64_t CountSlots();
  // With `follow`, Drain() goes on from the instant of the copy.
  Table CopyTable(bool follow);

 private:
  template <typename T>
  using PerShard = std::array<T, layout::kShards>;
  using Positions = PerShard<uint64_t>;
  using Heads = PerShard<layout::Head>;
  using Runs = PerShard<EventRun>;
  class Slots;

  std::optional<Heads> ReadHeads();
  uint64_t BlockOffset(uint32_t block) const { return blocks_ + uint64_t{block} * sizeof(layout::Block); }
  bool BlockHolds(uint32_t shard, uint32_t block, uint64_t position);
  bool ReadRun(uint32_t shard, uint64_t from, layout::Head head, Event* into);
  bool Collect(Positions& positions, Runs& runs);
  bool Scan(Positions& positions, Table& table);
  bool Replay(uint32_t shard, std::span<const Event> run, uint64_t end, Slots& slots);

  View& view_;
  const uint64_t blocks_;
  const uint32_t block_count_;
  Positions positions_{};
};

}  // namespace ttmem::ledger
