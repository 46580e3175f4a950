// Tells a job that loads a model from one that leaks. The totals of both climb evenly for minutes; what
// differs is what else the job does meanwhile, and which code allocates. docs/alerts.md gives the rules.
#pragma once

#include "model/job.h"

namespace ttmem {

// In order of concern.
enum class Climb : uint8_t {
  kNone,
  kLoad,     // Most of it comes from code that is named as a loader.
  kUnclear,  // A load by another name, or a leak in a job that frees next to nothing.
  kLeak,
};

// No model takes this long to load.
constexpr Nanos kLongestLoad = 1800 * kSecond;

// Judges the last `span` of the job's use of one kind. It goes by the exact timeline: samples of a steady
// sawtooth can look like a slow climb, when its period is close to theirs.
Climb JudgeClimb(const Job& job, Kind kind, Nanos span);

}  // namespace ttmem
