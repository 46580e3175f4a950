#include "client/prometheus.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/error.h"

namespace ttmem {
namespace {

using nlohmann::json;

// Every query is for one moment, so that the parts of the answer agree.
class Queries {
 public:
  explicit Queries(const Endpoint& server) : server_(server) {
    time_ = Ask("vector(time())").at(0).at("value").at(0);
  }

  double time() const { return time_; }

  json Ask(const std::string& query) const {
    const std::string moment = time_ > 0 ? fmt::format("&time={:.3f}", time_) : "";
    const HttpAnswer answer =
        server_.Get("/api/v1/query?query=" + UrlEncode(query) + moment, "application/json");
    json body = json::parse(answer.body, nullptr, /*allow_exceptions=*/false);
    if (!body.contains("status")) {
      throw Error(fmt::format("{} does not answer as Prometheus does (HTTP {}{}); check the URL",
                              server_.name(), answer.status,
                              answer.status == 200 ? "" : server_.Quote(answer)));
    }
    if (body["status"] != "success")
      throw Error(server_.name() + " refused a query" + server_.Quote({.body = body.value("error", "")}));
    return std::move(body.at("data").at("result"));
  }

 private:
  const Endpoint& server_;
  double time_ = 0;
};

std::string Label(const json& series, const char* name) { return series.at("metric").value(name, ""); }

// Of a [time, "value"] pair.
uint64_t Count(const json& sample) {
  const double value = std::strtod(sample.at(1).get_ref<const std::string&>().c_str(), nullptr);
  return value >= 0 && value < 1e19 ? static_cast<uint64_t>(value) : 0;
}

Nanos UnixTime(double seconds) { return static_cast<Nanos>(std::clamp(seconds, 0.0, 9e9) * kSecond); }

// The inner `max by` of each sum counts a host once, even if two jobs or replicas scrape it.
std::vector<FleetHost> ReadHosts(const Queries& queries) {
  std::map<std::string, FleetHost> hosts;
  const auto each = [&](const std::string& query, const auto& take) {
    for (const json& series : queries.Ask(query)) take(hosts[Label(series, "instance")], series);
  };
  const auto sum = [&](const char* metric, std::optional<uint64_t> FleetHost::* field) {
    each(fmt::format("sum by (instance) (max by (instance, chip) ({}))", metric),
         [&](FleetHost& host, const json& series) { host.*field = Count(series.at("value")); });
  };
  each("up == 0 and on (job) last_over_time(ttmem_host_info[1d])",
       [](FleetHost& host, const json&) { host.up = false; });
  each("ttmem_host_info",
       [](FleetHost& host, const json& series) { host = {.name = Label(series, "hostname"), .chips = 0}; });
  sum("ttmem_chip_info", &FleetHost::chips);
  sum(R"(ttmem_memory_used_bytes{kind="dram"})", &FleetHost::dram_used_bytes);
  sum(R"(ttmem_memory_capacity_bytes{kind="dram"})", &FleetHost::dram_capacity_bytes);
  each("min by (instance, chip) (ttmem_chip_free) == 1",
       [](FleetHost& host, const json& series) { host.free_chips.push_back(Label(series, "chip")); });

  std::vector<FleetHost> list;
  for (auto& [instance, host] : hosts) {
    host.instance = instance;
    std::sort(host.free_chips.begin(), host.free_chips.end());
    list.push_back(std::move(host));
  }
  return list;
}

std::vector<FleetUser> ReadUsers(const Queries& queries) {
  const auto sums = [&](const char* metric) {
    return queries.Ask(fmt::format("sum by (user) (max by (instance, user) ({}))", metric));
  };
  std::map<std::string, Bytes> used;
  for (const json& series : sums(R"(ttmem_user_memory_used_bytes{kind="dram"})")) {
    used[Label(series, "user")] = Count(series.at("value"));
  }
  std::vector<FleetUser> users;
  for (const json& series : sums("ttmem_user_chips")) {
    FleetUser user{Label(series, "user"), Count(series.at("value"))};
    if (used.contains(user.name)) user.dram_used_bytes = used[user.name];
    users.push_back(std::move(user));
  }
  std::sort(users.begin(), users.end(), [](const FleetUser& a, const FleetUser& b) {
    return std::tie(b.dram_used_bytes, b.chips, a.name) < std::tie(a.dram_used_bytes, a.chips, b.name);
  });
  return users;
}

void CountRises(const json& samples, FleetFailure& failure) {
  uint64_t total = 0;
  for (size_t place = 1; place < samples.size(); ++place) {
    const uint64_t before = Count(samples.at(place - 1)), after = Count(samples.at(place));
    const uint64_t rise = after < before ? after : after - before;  // A fall is a restart.
    if (rise > 0) failure.last_unix = std::max(failure.last_unix, UnixTime(samples.at(place).at(0)));
    total += rise;
  }
  failure.count = std::max(failure.count, total);
}

// increase() extrapolates, so it only picks the series. Their counts come from the samples themselves.
void ReadFailures(const Queries& queries, size_t limit, Fleet& fleet) {
  const Nanos seconds = fleet.period / kSecond;
  const json rising = queries.Ask(
      fmt::format("sort_desc(topk({}, max by (instance, verdict) (increase(ttmem_failures_total[{}s])) > 0))",
                  limit + 1, seconds));
  fleet.more_failures = rising.size() > limit;
  for (size_t place = 0; place < std::min(limit, rising.size()); ++place) {
    FleetFailure failure{Label(rising.at(place), "instance"), Label(rising.at(place), "verdict")};
    // PromQL reads a string as JSON writes it.
    const std::string query =
        fmt::format("ttmem_failures_total{{instance={},verdict={}}}[{}s]", json(failure.instance).dump(),
                    json(failure.verdict).dump(), seconds);
    for (const json& series : queries.Ask(query)) CountRises(series.at("values"), failure);
    fleet.failures.push_back(std::move(failure));
  }
  std::stable_sort(fleet.failures.begin(), fleet.failures.end(),
                   [](const auto& a, const auto& b) { return a.last_unix > b.last_unix; });
}

}  // namespace

Fleet ReadFleet(const Endpoint& prometheus, Nanos period, size_t limit) {
  try {
    const Queries queries(prometheus);
    Fleet fleet{UnixTime(queries.time()), period, ReadHosts(queries), ReadUsers(queries)};
    fleet.more_users = fleet.users.size() > limit;
    if (fleet.more_users) fleet.users.resize(limit);
    ReadFailures(queries, limit, fleet);
    return fleet;
  } catch (const json::exception& error) {
    throw Error("cannot understand the answer of " + prometheus.name() + ": " + error.what());
  }
}

}  // namespace ttmem
