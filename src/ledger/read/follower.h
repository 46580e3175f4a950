#pragma once

#include <array>
#include <vector>

#include "ledger/read/view.h"
#include "ledger/reader.h"

namespace ttmem::ledger {

// Reads the rings and the table of a writer that does not stop for it, or that has stopped anywhere.
class Follower {
 public:
  Follower(View& view, const layout::Origin& origin)
      : view_(view), blocks_(origin.blocks), block_count_(origin.block_count) {}

  void Drain(Batch& batch);
  // With `follow`, Drain() goes on from the instant of the copy.
  Table CopyTable(bool follow);

 private:
  template <typename T>
  using PerShard = std::array<T, layout::kShards>;
  using Positions = PerShard<uint64_t>;
  using Heads = PerShard<layout::Head>;
  using Runs = PerShard<std::vector<Event>>;
  using Slots = PerShard<std::vector<layout::Slot>>;

  std::optional<Heads> ReadHeads();
  uint64_t BlockOffset(uint32_t block) const { return blocks_ + uint64_t{block} * sizeof(layout::Block); }
  bool BlockHolds(uint32_t shard, uint32_t block, uint64_t position);
  bool ReadRun(uint32_t shard, uint64_t from, layout::Head head, Event* into);
  bool Collect(Positions& positions, Runs& runs);
  bool Scan(Positions& positions, Slots& slots);
  bool Replay(uint32_t shard, const std::vector<Event>& run, uint64_t end, std::vector<layout::Slot>& slots);

  View& view_;
  const uint64_t blocks_;
  const uint32_t block_count_;
  Positions positions_{};
  Runs runs_;  // Drain()'s, kept for their memory.
};

}  // namespace ttmem::ledger
