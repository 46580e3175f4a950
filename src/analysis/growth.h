// Tells memory that keeps growing from memory that was loaded once, filled up, or comes and goes.
#pragma once

#include "model/job.h"

namespace ttmem {

struct Growth {
  Bytes bytes = 0;          // What it had grown to.
  Bytes smallest_rise = 0;  // Never 0.
  double bytes_per_second = 0;
};

// Judges the sites of one pool. Time is counted in the steps in which the pool was at work, so that neither a
// stalled job nor its clean-up looks like memory that has levelled off.
class GrowthDetector {
 public:
  GrowthDetector(const Series& pool, Nanos step);
  // `site` has as many steps as the pool.
  std::optional<Growth> Detect(const Series& site) const;

 private:
  using Steps = std::vector<size_t>;

  bool RisesThroughout(const Steps& rises, size_t begin, size_t end) const;
  bool RisesToTheEnd(const Steps& rises, size_t held_until) const;

  Nanos step_;
  Steps work_;  // For each step, how many up to and including it saw allocations.
  size_t last_work_ = 0;
};

}  // namespace ttmem
