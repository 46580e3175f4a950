#include "server/config/push_config.h"

#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "client/secrets.h"

namespace ttmem {
namespace {

constexpr size_t kMostRules = 100;

void ReadDuration(ConfigTable& table, const std::string& key, Nanos& value, Nanos shortest) {
  table.Text(key, [&](const std::string& text) {
    value = ParseDuration(text);
    if (value < shortest) throw Error("must be at least " + FormatDuration(shortest));
  });
}

void ReadEndpoint(ConfigTable& table, const std::string& url_key, PushTarget& endpoint) {
  table.Text(url_key, [&](const std::string& url) {
    ParseUrl(url);
    endpoint.url = url;
  });
  table.Text("ca_file", [&](const std::string& path) {
    if (access(path.c_str(), R_OK) != 0) throw SystemError("cannot read " + path);
    endpoint.ca_file = path;
  });
  std::vector<std::string> headers;
  table.List("headers", headers);
  for (const std::string& line : headers) {
    const std::optional<HttpHeader> header = ParseHeader(line);
    if (!header) table.Fail("headers", "each must be one line of the form \"Name: value\"");
    endpoint.headers.push_back(*header);
  }
  table.Text("headers_file", [&](const std::string& path) {
    for (HttpHeader& header : ReadHeaders(path)) endpoint.headers.push_back(std::move(header));
  });
}

Condition ParseCondition(const std::string& name) {
  const auto* const found = std::find(kConditionNames.begin(), kConditionNames.end(), name);
  if (found != kConditionNames.end()) return static_cast<Condition>(found - kConditionNames.begin());
  throw Error("must be one of " + Join({kConditionNames.begin(), kConditionNames.end()}, ", "));
}

// Each condition has its own unit, and its own defaults.
void ReadLevels(ConfigTable& table, AlertRule& rule) {
  const auto numbers = [&](double threshold, double highest) {
    table.Real("above", rule.threshold = threshold, 1, highest);
    table.Real("clear", rule.clear = std::max(rule.threshold - 5, rule.threshold / 2), 0, rule.threshold);
  };
  const auto text = [&](const std::string& key, double& value, double fallback, const auto& parse) {
    value = fallback;
    table.Text(key, [&](const std::string& given) { value = static_cast<double>(parse(given)); });
  };
  const auto seconds = [](const std::string& given) { return Seconds(ParseDuration(given)); };
  switch (rule.condition) {
    case Condition::kUsage:
      return numbers(90, 100);
    case Condition::kFragmentation:
      return numbers(50, 100);
    case Condition::kTemperature:
      return numbers(85, 200);
    case Condition::kForecast:
      text("within", rule.threshold, 600, seconds);
      text("clear", rule.clear, 2 * rule.threshold, seconds);
      if (rule.clear < rule.threshold) table.Fail("clear", "must be at least as long as within");
      return;
    case Condition::kLeak:
      text("above", rule.threshold, 0, ParseBytes);
      text("clear", rule.clear, rule.threshold / 2, ParseBytes);
      if (rule.clear > rule.threshold) table.Fail("clear", "must be no larger than above");
      return;
    case Condition::kMargin:
      text("below", rule.threshold, 4 << 10, ParseBytes);
      text("clear", rule.clear, rule.threshold, ParseBytes);
      if (rule.clear < rule.threshold) table.Fail("clear", "must be at least as large as below");
      return;
    case Condition::kFailure:
    case Condition::kHazard:
    case Condition::kOffline:
      return;
  }
}

}  // namespace

void ReadOtlp(ConfigTable& table, OtlpConfig& config) {
  ReadEndpoint(table, "endpoint", config.endpoint);
  table.Switch("metrics", config.metrics);
  table.Switch("traces", config.traces);
  ReadDuration(table, "interval", config.interval, kSecond);
  ReadDuration(table, "timeout", config.timeout, 100 * kMillisecond);
  auto queue = static_cast<int64_t>(config.queue);
  table.Number("queue", queue, 1, 10'000);
  config.queue = queue;
}

void ReadAlert(ConfigTable& table, std::vector<AlertRule>& rules) {
  if (rules.size() == kMostRules) table.Fail("when", "there can be at most " + Counted(kMostRules, "alert"));
  AlertRule rule;
  table.Text("when", [&](const std::string& name) {
    rule.condition = ParseCondition(name);
    rule.name = name;
  });
  if (rule.name.empty()) table.Fail("when", "is missing; it says what to watch, such as \"usage\"");
  table.Text("name", rule.name);
  if (std::any_of(rules.begin(), rules.end(), [&](auto& other) { return other.name == rule.name; })) {
    table.Fail("name", "an earlier alert is also called '" + Printable(rule.name) + "'");
  }
  if (rule.condition != Condition::kTemperature && rule.condition != Condition::kOffline &&
      rule.condition != Condition::kMargin) {
    table.Text("kind", [&](const std::string& name) { rule.kind = ParseKind(name); });
  }
  ReadLevels(table, rule);
  if (!IsIncident(rule.condition)) ReadDuration(table, "hold", rule.hold = 5 * kSecond, 0);
  table.List("command", rule.command);
  ReadEndpoint(table, "webhook", rule.webhook);
  ReadDuration(table, "timeout", rule.timeout, 100 * kMillisecond);
  rules.push_back(std::move(rule));
}

}  // namespace ttmem
