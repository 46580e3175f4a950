#pragma once

#include <map>

#include "ledger/reader.h"
#include "model/event.h"
#include "model/timeline_builder.h"
#include "sources/ledger/read_job.h"
#include "sources/ledger/swing.h"
#include "sources/ledger/used_ranges.h"

namespace ttmem {

// One pool through the latest batch of events, in bytes used on each of its chips.
struct PoolTrace {
  PoolId pool = 0;
  Kind kind = Kind::kDram;
  uint32_t banks = 1;
  std::vector<ledger::ChipNumber> chips;
  Bytes before = 0, highest = 0, used = 0;
  const std::vector<Event>* events = nullptr;  // Of all the job's pools.
  Swing swing;                                 // Since the last TakeSwings().
  bool opaque = false;
  UsedRanges ranges;  // Only while the follower keeps them.
};

// The highest that the sum of some pools was during their batches, or `known` if that is higher.
Bytes PeakOfSum(const std::vector<const PoolTrace*>& traces, Bytes known);

// Folds one ledger's events, at a cost that does not depend on how many buffers are live.
class JobFollower {
 public:
  explicit JobFollower(ledger::Reader& reader) : reader_(reader), timeline_(reader.identity().start) {}
  JobFollower(const JobFollower&) = delete;

  // What has happened since the last Advance(), at the cost of one small read.
  struct News {
    uint64_t events = 0;
    bool rare = false;  // Such as a failure or a new pool.
  };
  News Look();
  // Takes in the events, up to those of the last Look() at least.
  void Advance();
  // Of each chip since the last call.
  std::map<ledger::ChipNumber, PerKind<Swing>> TakeSwings();

  // Keeps each pool's ranges from here on, so that a query need not read the table. They are right after the
  // next Advance(). It stops once the events since the last query have cost more than that reading would.
  void KeepRanges(const ledger::Table& table);
  // One entry for each pool, as of the last Advance(); nothing if no ranges are kept.
  std::optional<std::vector<PoolContent>> Contents(const std::vector<Pool>& pools);

  const std::vector<Event>& events() const { return events_; }  // Of the last Advance().
  // The pools that held anything during the last Advance().
  const std::vector<const PoolTrace*>& active() const { return active_; }
  uint64_t missed_events() const { return missed_events_; }
  uint64_t failure_count() const { return failure_count_; }
  Timeline BuildTimeline() { return timeline_.Build(); }

 private:
  PoolTrace* FindPool(ledger::PoolId id);
  void FoldBuffer(const ledger::Event& event);
  void FoldOther(const ledger::Event& event);
  void Resynchronise();
  void Mark(PoolTrace& trace, Bytes address, Bytes size, bool used);
  void DropRanges();

  ledger::Reader& reader_;
  TimelineBuilder timeline_;
  std::map<ledger::PoolId, PoolTrace> pools_;  // Until they are closed.
  PoolTrace* last_pool_ = nullptr;             // Most events are like the one before.
  std::vector<ledger::PoolId> closed_;
  ledger::Stamp looked_at_, folded_;
  std::vector<const PoolTrace*> active_;
  std::vector<Event> events_;
  uint64_t missed_events_ = 0, failure_count_ = 0;
  bool keeps_ranges_ = false;
  size_t marks_unasked_ = 0, marks_worth_ = 0;
  bool seen_any_ = false;
};

}  // namespace ttmem
