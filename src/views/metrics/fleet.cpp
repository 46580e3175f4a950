#include "views/metrics/fleet.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "views/json_writer.h"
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
  return Dump({[&](JsonWriter& out) {
    out.Key("schema").Value(1);
    out.Key("time").Value(Seconds(fleet.unix_time));
    out.Key("hosts").Objects(fleet.hosts, [&](const FleetHost& host) {
      out.Key("instance").Value(host.instance);
      out.Key("host").TextOrNull(host.name);
      out.Key("up").Value(host.up);
      out.Key("chips").Value(host.chips);
      host.up ? out.Key("free_chips").Values(host.free_chips) : out.Key("free_chips").Null();
      out.Key("dram_used_bytes").Value(host.dram_used_bytes);
      out.Key("dram_capacity_bytes").Value(host.dram_capacity_bytes);
    });
    out.Key("users").Objects(fleet.users, [&](const FleetUser& user) {
      out.Key("user").Value(user.name);
      out.Key("chips").Value(user.chips);
      out.Key("dram_used_bytes").Value(user.dram_used_bytes);
    });
    out.Key("failures").Objects(fleet.failures, [&](const FleetFailure& failure) {
      out.Key("instance").Value(failure.instance);
      out.Key("verdict").Value(failure.verdict);
      out.Key("count").Value(failure.count);
      out.Key("last_time").Value(Seconds(failure.last_unix));
    });
    out.Key("more_users").Value(fleet.more_users);
    out.Key("more_failures").Value(fleet.more_failures);
  }});
}

}  // namespace ttmem
