#pragma once

#include <map>

#include "ledger/reader.h"
#include "model/timeline_builder.h"
#include "sources/ledger/pool_sums.h"

namespace ttmem {

using ChipBounds = std::map<ledger::ChipNumber, PerKind<Bounds>>;

// Folds one ledger's events, at a cost that does not depend on how many buffers are live.
class JobFollower {
 public:
  explicit JobFollower(ledger::Reader reader)
      : timeline_(reader.identity().start), last_time_(reader.identity().start), reader_(std::move(reader)) {}
  JobFollower(const JobFollower&) = delete;

  // Takes in the new events. False if some have been overwritten: Resynchronise() must then come next.
  bool Read();
  // Starts again from the live buffers, which takes as long as they are many.
  void Resynchronise();
  // Makes the events up to `until` the batch. The later ones wait, so that all jobs' batches cover the same
  // time.
  void Advance(Nanos until);
  bool waiting() const { return !waiting_.empty(); }
  // The process has gone, at some time between these two. Call it after the last Advance().
  void End(Nanos alive, Nanos gone);
  void Close() { reader_.reset(); }

  const std::vector<Event>& events() const { return events_; }
  // The pools that held anything during the batch.
  const std::vector<const FollowedPool*>& active() const { return active_; }
  // The least and the most on each chip since the last call.
  ChipBounds TakeExtremes();

  // Raises the peaks of the chips that several of its pools share.
  void RaiseOwnPeaks();
  ChipBounds own_peaks, chip_peaks;  // The second are over all jobs, and are the caller's to raise.

  double ring_filled() const { return ring_filled_; }  // The share of it that the last Read() found.
  uint64_t missed_events() const { return missed_events_; }
  uint64_t failure_count() const { return failure_count_; }
  uint64_t hazard_count() const { return hazard_count_; }
  Timeline BuildTimeline();

 private:
  FollowedPool* FindPool(ledger::PoolId id) {
    return last_pool_ != nullptr && last_pool_->pool == id - 1 ? last_pool_ : FindAnotherPool(id);
  }
  [[gnu::noinline]] FollowedPool* FindAnotherPool(ledger::PoolId id);
  void Take(const ledger::Event& event);
  void DrawGap(const ledger::Table& table, Nanos from);

  TimelineBuilder timeline_;
  std::optional<Nanos> drawn_until_;
  Nanos last_time_;
  std::optional<ledger::Reader> reader_;
  uint64_t stamp_events_ = 0, missed_events_ = 0, failure_count_ = 0, hazard_count_ = 0;
  double ring_filled_ = 0;

  std::map<ledger::PoolId, FollowedPool> pools_;   // Until they are closed.
  FollowedPool* last_pool_ = nullptr;              // Most events are like the one before.
  std::vector<ledger::PoolId> closed_, finished_;  // The second have had their last batch.
  std::vector<const FollowedPool*> active_;
  std::vector<Event> events_, waiting_;
};

}  // namespace ttmem
