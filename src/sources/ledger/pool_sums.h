// A ledger keeps each pool's peak. Where pools share a chip, the peak of their sum takes their events.
#pragma once

#include "ledger/records.h"
#include "model/event.h"

namespace ttmem {

// One pool through the latest batch of its job's events, in bytes used on each of its chips.
struct FollowedPool {
  PoolId pool = 0;
  Kind kind = Kind::kDram;
  uint32_t banks = 1;
  std::vector<ledger::ChipNumber> chips;
  const std::vector<Event>* events = nullptr;  // Of all the job's pools.
  Bytes before = 0, highest = 0, used = 0;
  Bounds since_sample;
  // If its process ended in this batch: the last time at which it lived for certain, and the first at which
  // it had gone.
  std::optional<std::pair<Nanos, Nanos>> end;
};

// The highest that the sum of some pools was during their batches, or `known` if that is higher. The batches
// must cover the same time.
Bounds HighestSum(const std::vector<const FollowedPool*>& pools, Bytes known);

// Of the sum of two whose least and most are known, but not when: only what is certain.
inline Bounds CertainSum(Bounds a, Bounds b) {
  return {a.least + b.least, std::max(a.most + b.least, a.least + b.most)};
}

}  // namespace ttmem
