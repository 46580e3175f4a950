#pragma once

#include "views/metrics/families.h"

namespace ttmem {

constexpr const char* kPrometheusType = "text/plain; version=0.0.4; charset=utf-8";

std::string PrometheusText(const std::vector<MetricFamily>& families);

}  // namespace ttmem
