#pragma once

#include <atomic>
#include <vector>

#include "ledger/layout.h"
#include "ledger/write/sync.h"

namespace ttmem::ledger {

// The blocks that no shard is filling, in the order in which they were given up. Shard N starts with block N.
class BlockStock {
 public:
  BlockStock(layout::Block* blocks, uint32_t count) : blocks_(blocks), idle_(count - layout::kShards) {
    for (uint32_t i = 0; i < idle_.size(); ++i) idle_[i] = layout::kShards + i;
  }

  layout::Block& operator[](uint32_t block) const { return blocks_[block]; }
  uint32_t Trade(uint32_t full) { return idle_[trades_++ % idle_.size()].exchange(full); }

 private:
  layout::Block* blocks_;
  std::vector<std::atomic<uint32_t>> idle_;
  std::atomic<uint64_t> trades_ = 0;
};

// One shard's events. Its lock guards it.
class Ring {
 public:
  Ring(BlockStock& stock, layout::ShardPulse& pulse, uint32_t shard)
      : stock_(stock), pulse_(pulse), shard_(shard), block_(shard) {}

  uint64_t count() const { return count_; }

  // Once this returns, the event has happened as far as readers go, whether or not the table gets to hear of
  // it.
  [[gnu::always_inline]] void Push(const Event& event) {
    if (room_ == 0) [[unlikely]] {
      NextBlock();
    }
    __builtin_prefetch(next_ + 4, 1, 2);  // Not into the first cache: an op may run before it is needed.
    *next_++ = event;
    --room_;
    pulse_.last_event = event.time;
    Announce(pulse_.head.word, layout::Head::Of(++count_, block_).word);
  }

 private:
  // The first is tagged only now, so that an idle shard leaves no page in an ended ledger.
  [[gnu::cold, gnu::noinline]] void NextBlock() {
    const uint32_t full = block_;
    if (count_ != 0) block_ = stock_.Trade(full);
    layout::Block& block = stock_[block_];
    Announce(block.tag, layout::Block::Tag(shard_, count_));
    block.previous = full;
    next_ = block.events.data();
    room_ = layout::Block::kEvents;
  }

  BlockStock& stock_;
  layout::ShardPulse& pulse_;
  uint32_t shard_;
  uint32_t block_;
  Event* next_ = nullptr;
  uint32_t room_ = 0;
  uint64_t count_ = 0;
};

}  // namespace ttmem::ledger
