// What a job held over time, and how much work it did meanwhile. Sizes are bytes used on one chip.
#pragma once

#include "model/facts.h"

namespace ttmem {

// How a pool, or its buffers of the same facts, moved within one step.
struct Movement {
  PoolId pool = 0;
  FactsId facts = 0;  // 0 for a whole pool. It stands for all that differ only in op, module or tensor.
  Bytes before = 0, after = 0, low = 0, high = 0;
  int64_t count_change = 0;
};

// What a job did, as opposed to how long it took.
struct Effort {
  uint64_t allocations = 0, launches = 0;
  uint64_t frees = 0;  // In the course of work: a clean-up, after which nothing follows, has none.
  Bytes freed_bytes = 0;

  uint64_t work() const { return frees + launches; }  // What leaves nothing behind.
  uint64_t total() const { return allocations + work(); }
  Effort operator+(const Effort& more) const {
    return {allocations + more.allocations, launches + more.launches, frees + more.frees,
            freed_bytes + more.freed_bytes};
  }
  Effort operator-(const Effort& part) const {
    return {allocations - part.allocations, launches - part.launches, frees - part.frees,
            freed_bytes - part.freed_bytes};
  }
};

// A stretch that is short both by the clock and in effort, so that a slow load and quick work each get many.
struct Step {
  Nanos first = 0, last = 0;  // The times of its events.
  Effort effort;
  std::vector<Movement> pools, sites;  // Only what moved, by pool and then facts.
};

// What some buffers of one pool held at one moment.
struct Held {
  PoolId pool = 0;
  FactsId facts = 0;
  uint64_t count = 0;
  Bytes bytes = 0;
};

struct Timeline {
  static constexpr size_t kMostIntervals = 256;

  Nanos start = 0, interval = 0;  // No step lies in two intervals.
  std::vector<Step> steps;
  std::vector<Held> at_last_allocation;  // Before any clean-up.
  // Up to here nobody followed the job. That part is drawn from the ages of the buffers that outlived it.
  std::optional<Nanos> drawn_until;
  bool counts_effort = true;  // If not, as in records of version 1, it is guessed and counts are 0.
};

}  // namespace ttmem
