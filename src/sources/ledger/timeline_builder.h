#pragma once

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
  void Change(Nanos time, PoolId pool, SiteId site, int64_t bytes);
  // After a gap: what is live now. Only the difference shows, so the gap makes no false trough.
  void Restate(Nanos time, const std::vector<std::pair<PoolId, SiteBytes>>& live);
  Timeline Build(Nanos end);

 private:
  struct Track {
    Series series;
    Bytes now = 0;
  };

  void Reach(Nanos time);
  void Extend(Track& track) const;
  void Set(Track& track, Bytes value) const;
  Track& SiteTrack(PoolId pool, SiteId site);

  Nanos start_;
  Nanos step_ = 5 * kMillisecond;
  size_t steps_ = 1;
  std::unordered_map<uint64_t, Track> pools_, sites_;
  Track *last_pool_ = nullptr, *last_site_ = nullptr;  // Most events are like the one before.
};

}  // namespace ttmem
