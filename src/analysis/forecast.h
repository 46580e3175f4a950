// Estimates when memory will run out, from the trend of its troughs.
#pragma once

#include <functional>

#include "analysis/growth.h"

namespace ttmem {

// The lowest and the highest use in each of equal steps.
struct Series {
  std::vector<Bytes> low, high;
};

struct Forecast {
  double exhausted_in_seconds = 0;  // Until the first allocation that will not fit.
  Nanos span = 0;                   // How far back the trend was seen.
};

// Says what is behind a trend that goes this far back.
using CauseOfTrend = std::function<GrowthCause(Nanos span)>;

// `used` has equal steps, and ends now. There is a forecast only if its troughs have risen steadily for 15
// steps or more, still do, and are not retracing a climb that was given back before. A load is expected to
// stop, so what may be one has no forecast until late.
std::optional<Forecast> ForecastExhaustion(const Series& used, Nanos step, Bytes capacity,
                                           const CauseOfTrend& judge);

}  // namespace ttmem
