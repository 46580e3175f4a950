#include "sources/ledger/pool_sums.h"

#include <utility>

namespace ttmem {
namespace {

// To the sum that is certain, and to the one that is possible. A fall is added modulo 2^64.
struct Change {
  Nanos time = 0;
  Bytes certain = 0, possible = 0;
};

void AddChanges(const FollowedPool& pool, std::vector<Change>& changes) {
  Bytes used = pool.before;
  for (const Event& event : *pool.events) {
    const Bytes bytes = event.bytes_per_bank * pool.banks;
    Bytes change = 0;
    if (event.type == EventType::kGap) change = -used;
    if (event.type == EventType::kAllocate && event.pool == pool.pool) change = bytes;
    if (event.type == EventType::kFree && event.pool == pool.pool) change = -std::min(bytes, used);
    if (change != 0) changes.push_back({event.time, change, change});
    used += change;
  }
  if (!pool.end) return;
  changes.push_back({pool.end->first, -used, 0});
  changes.push_back({pool.end->second, 0, -used});
}

}  // namespace

Bounds HighestSum(const std::vector<const FollowedPool*>& pools, Bytes known) {
  Bytes certain = 0, ceiling = 0;
  for (const FollowedPool* pool : pools) {
    certain += pool->before;
    ceiling += pool->highest;
  }
  if (ceiling <= known || pools.size() == 1) return {std::max(ceiling, known), std::max(ceiling, known)};

  std::vector<Change> changes;
  for (const FollowedPool* pool : pools) {
    const auto earlier = std::ssize(changes);
    AddChanges(*pool, changes);
    const auto in_order = [](const Change& a, const Change& b) { return a.time < b.time; };
    // A ledger's times are its writer's word.
    if (!std::is_sorted(changes.begin() + earlier, changes.end(), in_order))
      std::stable_sort(changes.begin() + earlier, changes.end(), in_order);
    std::inplace_merge(changes.begin(), changes.begin() + earlier, changes.end(), in_order);
  }
  Bytes possible = certain;
  Bounds highest{known, known};
  for (const Change& change : changes) {
    certain += change.certain;
    possible += change.possible;
    if (static_cast<int64_t>(change.certain) <= 0) continue;  // Only an allocation makes a new high.
    highest = {std::max(highest.least, std::min(certain, ceiling)),
               std::max(highest.most, std::min(possible, ceiling))};
  }
  return highest;
}

}  // namespace ttmem
