#pragma once

#include <algorithm>
#include <unordered_map>

#include "model/job.h"

namespace ttmem {

// Keeps a job's Timeline in bounded memory, by doubling the step whenever the steps run out.
class TimelineBuilder {
 public:
  static constexpr size_t kMostSteps = 256;
  static constexpr size_t kMostSites = 8192;  // Further sites count as the unknown one.

  explicit TimelineBuilder(Nanos start) : start_(start) {}
  TimelineBuilder(const TimelineBuilder&) = delete;

  // A time earlier than one before counts as that one.
  void Change(Nanos time, PoolId pool, SiteId site, int64_t bytes) {
    if (time >= step_end_) Reach(time);
    Recent& recent = recent_[site % recent_.size()];
    if (recent.site == nullptr || recent.key != Key(pool, site)) recent = Find(pool, site);
    Add(*recent.pool, bytes);
    Add(*recent.site, bytes);
  }
  // After a gap: what is live now. Only the difference shows, so the gap makes no false trough.
  void Restate(Nanos time, const std::vector<std::pair<PoolId, SiteBytes>>& live);
  Timeline Build(Nanos end);

 private:
  struct Track {
    Bytes now = 0;
    Bytes low = 0, high = 0;  // Of step number `steps`, which is not in `series` yet.
    size_t steps = 0;
    Series series;
  };
  struct Recent {
    uint64_t key = 0;
    Track *pool = nullptr, *site = nullptr;
  };

  static uint64_t Key(PoolId pool, SiteId site) { return uint64_t{pool} << 32 | site; }
  void Reach(Nanos time);
  static void CloseSteps(Track& track, size_t count);
  void Set(Track& track, Bytes value) const {
    if (track.steps != step_number_) CloseSteps(track, step_number_);
    track.now = value;
    track.low = std::min(track.low, value);
    track.high = std::max(track.high, value);
  }
  void Add(Track& track, int64_t bytes) const {
    Set(track, std::max<int64_t>(static_cast<int64_t>(track.now + bytes), 0));
  }
  Recent Find(PoolId pool, SiteId site);

  Nanos start_;
  Nanos step_ = 5 * kMillisecond;
  size_t step_number_ = 0;  // Of the present one, from 0.
  Nanos step_end_ = start_;
  std::unordered_map<uint64_t, Track> pools_, sites_;
  std::array<Recent, 128> recent_;  // A job goes round the same few sites.
};

}  // namespace ttmem
