#pragma once

#include <unordered_map>

#include "model/timeline.h"

namespace ttmem {

// Keeps a job's Timeline in bounded memory, by joining steps whenever there are too many.
// A time earlier than one before counts as that one.
class TimelineBuilder {
 public:
  explicit TimelineBuilder(Nanos start) : timeline_{.start = start, .interval = 5 * kMillisecond} {}
  TimelineBuilder(const TimelineBuilder&) = delete;

  void Allocate(Nanos time, PoolId pool, FactsId facts, Bytes bytes) {
    Reach(time);
    if (idle_frees_ != 0) CountFrees();
    ++open_.effort.allocations;
    ++allocations_;
    Change(pool, facts, static_cast<int64_t>(bytes), +1);
  }
  void Free(Nanos time, PoolId pool, FactsId facts, Bytes bytes) {
    Reach(time);
    ++idle_frees_;
    idle_freed_bytes_ += bytes;
    Change(pool, facts, -static_cast<int64_t>(bytes), -1);
  }
  void Describe(Nanos time, PoolId pool, FactsId former, FactsId facts, Bytes bytes);
  // Launches, or work whose events were missed.
  void Add(Nanos time, const Effort& effort);
  // After missed events: these are live, and nothing else is. It counts as no effort.
  void Restate(Nanos time, const std::vector<Held>& live);

  Held Now(PoolId pool, FactsId facts) const;
  Timeline Build();

 private:
  struct Level {
    Movement moved;  // In the open step, if `touched`.
    uint64_t count = 0;
    bool touched = false;
    uint64_t saved_at = UINT64_MAX;  // The number of the allocation after which it was as in `saved`.
    Held saved;
  };
  using Levels = std::unordered_map<uint64_t, Level>;
  struct Recent {
    uint64_t key = 0;
    Level *pool = nullptr, *site = nullptr;
  };

  static uint64_t Key(PoolId pool, FactsId facts) { return uint64_t{pool} << 32 | facts; }

  void Reach(Nanos time) {
    if (time >= open_until_ || open_.effort.total() >= open_effort_) NextStep(time);
    open_.last = std::max(open_.last, time);
  }
  void Change(PoolId pool, FactsId facts, int64_t bytes, int64_t count) {
    Recent& recent = recent_[facts % recent_.size()];
    if (recent.site == nullptr || recent.key != Key(pool, facts)) recent = Touch(pool, facts);
    Level& site = *recent.site;
    if (count < 0 && site.saved_at != allocations_) Save(site);
    Move(*recent.pool, bytes, count);
    Move(site, bytes, count);
  }
  static void Move(Level& level, int64_t bytes, int64_t count) {
    Movement& moved = level.moved;
    moved.after = std::max<int64_t>(static_cast<int64_t>(moved.after + bytes), 0);
    moved.low = std::min(moved.low, moved.after);
    moved.high = std::max(moved.high, moved.after);
    moved.count_change += count;
    level.count += count;
  }
  void Save(Level& site) const;
  void CountFrees();
  Recent Touch(PoolId pool, FactsId facts);
  Step OpenStep() const;
  void NextStep(Nanos time);
  void JoinSteps();

  Timeline timeline_;
  Step open_;  // Its movements are still in the levels.
  Nanos open_until_ = INT64_MIN;
  uint64_t open_effort_ = 0;  // At which it is full.
  std::vector<Level*> touched_pools_, touched_sites_;
  uint64_t effort_ = 0, stride_ = 1;  // Of the closed steps; and what an interval is to the clock.
  size_t movements_ = 0, coarseness_ = 1;

  Levels pools_, sites_;
  std::array<Recent, 128> recent_;  // A job goes round the same few sites.
  uint64_t allocations_ = 0;
  uint64_t idle_frees_ = 0;  // Since the last allocation or launch.
  Bytes idle_freed_bytes_ = 0;
};

}  // namespace ttmem
