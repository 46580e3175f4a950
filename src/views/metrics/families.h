// A snapshot as metrics, in no one's format: Prometheus and OTLP are both written from these.
#pragma once

#include "model/snapshot.h"

namespace ttmem {

struct MetricLabel {
  std::string_view name;  // A literal.
  std::string value;      // Printable UTF-8, and never empty.
};

struct MetricPoint {
  std::vector<MetricLabel> labels;
  double value = 0;
};

struct MetricFamily {
  enum class Type : uint8_t { kGauge, kCounter };  // A counter runs from the daemon's start.

  // All literals. The name is Prometheus's, whole: "ttmem_failures_total". The unit is UCUM's: "By", or
  // empty.
  std::string_view name, unit, help;
  Type type = Type::kGauge;
  std::vector<MetricPoint> points;  // At least one, and no two with the same labels.
};

// What is unknown has no point. Only `by_process` adds points for each pid.
std::vector<MetricFamily> MetricFamilies(const Snapshot& snapshot, bool by_process = false);

}  // namespace ttmem
