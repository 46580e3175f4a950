// Estimates when memory will run out, from the trend of its troughs.
#pragma once

#include "model/job.h"

namespace ttmem {

struct Forecast {
  double exhausted_in_seconds = 0;
  double bytes_per_second = 0;
  Nanos span = 0;  // How far back the trend was seen.
};

// `used` has equal steps, and ends now. There is a forecast only if its troughs have risen steadily for 15
// steps or more, still do, and are not retracing a climb that was given back before.
std::optional<Forecast> ForecastExhaustion(const Series& used, Nanos step, Bytes capacity);

// Whether the job's exact troughs or crests of this kind rose in the last `span`. Samples of a steady
// sawtooth can look like a slow climb, when its period is close to theirs; the timeline cannot.
bool Climbs(const Job& job, Kind kind, Nanos span);

}  // namespace ttmem
