#include "views/metrics/fleet.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "base/units.h"
#include "views/or_null.h"
#include "views/status_json.h"
#include "views/table.h"

namespace ttmem {
namespace {

std::string HostsText(const std::vector<FleetHost>& hosts) {
  Table table({"HOST", "INSTANCE", "STATE", ">CHIPS", ">FREE", ">DRAM USED", ">CAPACITY"});
  uint64_t down = 0, chips = 0, free = 0;
  for (const FleetHost& host : hosts) {
    down += host.up ? 0 : 1;
    chips += host.chips.value_or(0);
    free += host.free_chips.size();
    table.Add({host.name.empty() ? "N/A" : host.name, host.instance, host.up ? "up" : "down",
               host.chips ? std::to_string(*host.chips) : "N/A",
               host.up ? std::to_string(host.free_chips.size()) : "N/A", FormatBytes(host.dram_used_bytes),
               FormatBytes(host.dram_capacity_bytes)});
  }
  return fmt::format("{} ({} down), {} ({} free)\n\n", Counted(hosts.size(), "host"), down,
                     Counted(chips, "chip"), free) +
         table.Render();
}

std::string UsersText(const Fleet& fleet) {
  Table table({"USER", ">CHIPS", ">DRAM USED"});
  for (const FleetUser& user : fleet.users) {
    table.Add({user.name, std::to_string(user.chips), FormatBytes(user.dram_used_bytes)});
  }
  if (table.empty()) return "Nobody holds a chip.\n";
  return table.Render() + (fleet.more_users ? "There are more users; raise --rows.\n" : "");
}

std::string FailuresText(const Fleet& fleet) {
  Table table({"LAST SEEN", "INSTANCE", "VERDICT", ">COUNT"});
  for (const FleetFailure& failure : fleet.failures) {
    table.Add(
        {FormatTime(failure.last_unix), failure.instance, failure.verdict, std::to_string(failure.count)});
  }
  if (table.empty()) return "No failures in the last " + FormatDuration(fleet.period) + ".\n";
  return "Failures in the last " + FormatDuration(fleet.period) + ":\n" + table.Render() +
         (fleet.more_failures ? "There are rarer failures too; raise --rows.\n" : "") +
         "'ttmem --host URL why' explains a host's latest.\n";
}

}  // namespace

std::string FleetText(const Fleet& fleet) {
  return HostsText(fleet.hosts) + "\n" + UsersText(fleet) + "\n" + FailuresText(fleet);
}

std::string FleetJsonText(const Fleet& fleet) {
  Json json;
  json["schema"] = 1;
  json["time"] = Seconds(fleet.unix_time);
  for (const char* list : {"hosts", "users", "failures"}) json[list] = Json::array();
  for (const FleetHost& host : fleet.hosts) {
    Json& entry = json["hosts"].emplace_back();
    entry["instance"] = host.instance;
    entry["host"] = OrNull(host.name);
    entry["up"] = host.up;
    entry["chips"] = OrNull(host.chips);
    entry["free_chips"] = host.up ? Json(host.free_chips) : Json();
    entry["dram_used_bytes"] = OrNull(host.dram_used_bytes);
    entry["dram_capacity_bytes"] = OrNull(host.dram_capacity_bytes);
  }
  for (const FleetUser& user : fleet.users) {
    Json& entry = json["users"].emplace_back();
    entry["user"] = user.name;
    entry["chips"] = user.chips;
    entry["dram_used_bytes"] = OrNull(user.dram_used_bytes);
  }
  for (const FleetFailure& failure : fleet.failures) {
    Json& entry = json["failures"].emplace_back();
    entry["instance"] = failure.instance;
    entry["verdict"] = failure.verdict;
    entry["count"] = failure.count;
    entry["last_time"] = Seconds(failure.last_unix);
  }
  json["more_users"] = fleet.more_users;
  json["more_failures"] = fleet.more_failures;
  return Dump(json);
}

}  // namespace ttmem
