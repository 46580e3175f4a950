// Tells a leak from a load, a cache that fills, and memory that comes and goes. Growth is measured against
// the job's work, not the clock. `leaks`, the forecast and the alerts all go by this.
//
// A site grows if what it never gives back rose in every quarter of the work done in its life (or in the last
// half or quarter, if that took it to a new high), and was still rising when the job last worked. A job that
// has only loaded so far does that too, so the first of these that fits decides:
//   - The job did far more work than converting each kept buffer would take: a leak.
//   - It grew under a loader's name, for under 30 minutes: a load.
//   - The kept buffers came from launches, and not from the host: a leak.
//   - There was no work, and it was one burst or has since rested for three quarters as long: a load.
//   - There was a little work, and it has since rested as long: undecided.
//   - Otherwise it may be either.
#pragma once

#include "analysis/course.h"

namespace ttmem {

// What is behind memory that rises, in order of concern.
enum class GrowthCause : uint8_t {
  kNone,
  kLoad,     // The job does no work meanwhile, and the code is named as a loader.
  kUnclear,  // A load by another name, or a leak in a job that does next to nothing else.
  kLeak,
};

// No model takes this long to load.
constexpr Nanos kLongestLoad = 1800 * kSecond;

struct Growth {
  GrowthCause cause = GrowthCause::kNone;  // kNone if there is nothing to tell.
  bool doubtful = false;                   // It rose to the end, but what was recorded does not settle why.
  bool may_replace =
      false;  // One such doubt: its buffers may only take the place of those from before an attach.
  size_t first_step = 0;
  Bytes kept_bytes = 0;  // What it had not given back by its last rise.
  double bytes_per_second = 0;
};

class GrowthJudge {
 public:
  explicit GrowthJudge(const Job& job);

  // Whether some sites were still growing when the job last worked.
  Growth OfSites(const Course& course) const;
  // What is behind the last `span` of the job's use of one kind. It goes by the exact timeline: samples of a
  // steady sawtooth can look like a slow climb, when its period is close to theirs.
  GrowthCause OfLatest(Kind kind, Nanos span) const;

 private:
  // What the job did, and what it kept of that.
  struct Doings {
    Effort effort;
    int64_t kept_count = 0, kept_bytes = 0;

    bool IsWork() const;
    bool Computes() const;
  };
  struct Rise {
    size_t step = 0;
    Bytes floor = 0;
  };
  using Rises = std::vector<Rise>;

  Doings During(size_t first_step, size_t end_step) const;
  size_t StepAt(Nanos time) const;
  uint64_t EffortUpTo(size_t step) const { return sums_[step + 1].effort.total(); }
  bool RisesThroughout(const Rises& rises, size_t first_step) const;
  bool RisesToTheEnd(const Rises& rises) const;
  bool PoolRises(PoolId pool, const Rise& from, const Rise& to) const;
  Growth Explain(const Course& course, const Rises& rises) const;

  const Job& job_;
  const std::vector<Step>& steps_;
  std::vector<Doings> sums_{1};  // Before each step, and after the last.
};

}  // namespace ttmem
