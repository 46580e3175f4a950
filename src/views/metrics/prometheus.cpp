#include "views/metrics/prometheus.h"

#include <fmt/core.h>

namespace ttmem {
namespace {

std::string QuoteLabel(std::string_view value) {
  std::string quoted = "\"";
  for (const char each : value) {
    if (each == '\\' || each == '"') quoted += '\\';
    quoted += each;
  }
  return quoted += '"';
}

}  // namespace

std::string PrometheusText(const std::vector<MetricFamily>& families) {
  std::string text;
  for (const MetricFamily& family : families) {
    text += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help,
                        family.type == MetricFamily::Type::kCounter ? "counter" : "gauge");
    for (const MetricPoint& point : family.points) {
      text += family.name;
      for (const MetricLabel& label : point.labels) {
        text += &label == point.labels.data() ? '{' : ',';
        text.append(label.name).append("=").append(QuoteLabel(label.value));
      }
      text += fmt::format("{} {}\n", point.labels.empty() ? "" : "}", point.value);
    }
  }
  return text;
}

}  // namespace ttmem
