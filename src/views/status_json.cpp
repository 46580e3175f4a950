#include "views/status_json.h"

#include <nlohmann/json.hpp>

#include "views/or_null.h"

namespace ttmem {
namespace {

// An ordered object copies all its members each time that it grows.
Json Object(size_t members) {
  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(members);
  return json;
}

Json UsageJson(const Usage& usage) {
  Json json = Object(8);
  json["used_bytes"] = OrNull(usage.used_bytes);
  json["peak_bytes"] = OrNull(usage.peak_bytes);
  json["capacity_bytes"] = OrNull(usage.capacity_bytes);
  json["largest_free_bytes_per_bank"] = OrNull(usage.largest_free_bytes_per_bank);
  json["banks"] = OrNull(usage.banks);
  json["quality"] = Name(usage.quality);
  return json;
}

void AddFootprint(const Footprint& footprint, Json& json) {
  Json& memory = json["memory"] = Object(kKinds.size());
  for (const Kind kind : kKinds) memory[std::string(Name(kind))] = UsageJson(footprint.memory[kind]);
  Json& programs = json["program_buffers"] = Object(2);
  programs["bytes_per_core"] = OrNull(footprint.program_buffers.bytes_per_core);
  programs["peak_bytes_per_core"] = OrNull(footprint.program_buffers.peak_bytes_per_core);
  Json& kernels = json["kernels"] = Object(3);
  const auto& known = footprint.kernels;
  kernels["application_bytes"] = known ? Json(known->application_bytes) : Json();
  kernels["dispatch_bytes"] = known ? Json(known->dispatch_bytes) : Json();
  kernels["fabric_bytes"] = known ? Json(known->fabric_bytes) : Json();
}

Json TelemetryJson(const Telemetry& telemetry) {
  Json json = Object(20);
  json["state"] = Name(telemetry.state);
  json["age_seconds"] = OrNull(telemetry.age_seconds);
  json["temperature_celsius"] = OrNull(telemetry.temperature_celsius);
  json["temperature_limit_celsius"] = OrNull(telemetry.temperature_limit_celsius);
  json["power_watts"] = OrNull(telemetry.power_watts);
  json["power_limit_watts"] = OrNull(telemetry.power_limit_watts);
  json["voltage_volts"] = OrNull(telemetry.voltage_volts);
  json["current_amperes"] = OrNull(telemetry.current_amperes);
  json["aiclk_mhz"] = OrNull(telemetry.aiclk_mhz);
  json["axiclk_mhz"] = OrNull(telemetry.axiclk_mhz);
  json["arcclk_mhz"] = OrNull(telemetry.arcclk_mhz);
  json["fan_rpm"] = OrNull(telemetry.fan_rpm);
  json["heartbeat"] = OrNull(telemetry.heartbeat);
  json["pcie_generation"] = OrNull(telemetry.pcie_generation);
  json["pcie_lanes"] = OrNull(telemetry.pcie_lanes);
  json["pcie_to_chip_bytes_per_second"] = OrNull(telemetry.pcie_to_chip_bytes_per_second);
  json["pcie_from_chip_bytes_per_second"] = OrNull(telemetry.pcie_from_chip_bytes_per_second);
  json["firmware"] = OrNull(telemetry.firmware);
  return json;
}

Json MappingsJson(const HostMappings& mappings) {
  Json json;
  json["pinned_bytes"] = mappings.pinned_bytes;
  json["dma_buffer_bytes"] = mappings.dma_buffer_bytes;
  json["tlb_windows"] = mappings.tlb_windows;
  json["complete"] = mappings.complete;
  return json;
}

Json GpuJson(const Gpu& gpu) {
  Json json;
  json["index"] = gpu.index;
  json["id"] = OrNull(gpu.id);
  json["name"] = OrNull(gpu.name);
  json["used_bytes"] = OrNull(gpu.used_bytes);
  json["capacity_bytes"] = OrNull(gpu.capacity_bytes);
  json["temperature_celsius"] = OrNull(gpu.temperature_celsius);
  json["power_watts"] = OrNull(gpu.power_watts);
  Json& processes = json["processes"] = Json::array();
  for (const GpuProcess& process : gpu.processes) {
    processes.emplace_back(IdentityJson(process.identity))["used_bytes"] = OrNull(process.used_bytes);
  }
  return json;
}

}  // namespace

Json IdentityJson(const Identity& identity) {
  Json json = Object(16);
  json["pid"] = OrNull(identity.pid);
  json["namespace_pid"] = OrNull(identity.namespace_pid);
  json["uid"] = OrNull(identity.uid);
  json["user"] = OrNull(identity.user);
  json["command"] = OrNull(identity.command);
  json["container"] = OrNull(identity.container);
  json["pod"] = OrNull(identity.pod);
  json["pod_namespace"] = OrNull(identity.pod_namespace);
  json["slurm_job"] = OrNull(identity.slurm_job);
  return json;
}

Json ChipJson(const Chip& chip) {
  Json json = Object(16);
  json["id"] = chip.id;
  json["name"] = chip.name();
  json["index"] = chip.index;
  json["device"] = OrNull(chip.device);
  json["remote"] = chip.remote;
  json["gateway"] = OrNull(chip.gateway);
  json["arch"] = OrNull(chip.arch);
  json["board"] = OrNull(chip.board);
  json["pci_address"] = OrNull(chip.pci_address);
  json["mock"] = chip.mock;
  AddFootprint(chip.footprint, json);
  for (const Kind kind : kKinds) {
    json["memory"][std::string(Name(kind))]["exhausted_in_seconds"] = OrNull(chip.exhausted_in_seconds[kind]);
  }
  json["telemetry"] = TelemetryJson(chip.telemetry);
  return json;
}

Json ProcessJson(const Process& process, const Snapshot& snapshot) {
  Json json = IdentityJson(process.identity);
  json["source"] = process.source;
  json["job"] = OrNull(process.job_id);
  json["started"] = process.started_unix ? Json(Seconds(*process.started_unix)) : Json();
  json["failure_count"] = process.failure_count;
  Json& chips = json["chips"] = Json::array();
  for (const Holding& holding : process.chips) {
    Json& entry = chips.emplace_back(Object(6));
    entry["id"] = snapshot.chips[holding.chip].id;
    entry["index"] = snapshot.chips[holding.chip].index;
    AddFootprint(holding.footprint, entry);
    entry["mappings"] = holding.mappings ? MappingsJson(*holding.mappings) : Json();
  }
  return json;
}

Json StatusJson(const Snapshot& snapshot) {
  Json json = Object(16);
  json["schema"] = 1;
  json["time"] = Seconds(snapshot.unix_time);
  json["host"] = OrNull(snapshot.host);
  json["driver_version"] = OrNull(snapshot.driver_version);
  for (const char* list : {"chips", "processes", "gpus", "failures"}) json[list] = Json::array();
  for (const Chip& chip : snapshot.chips) json["chips"].push_back(ChipJson(chip));
  for (const Process& process : snapshot.processes)
    json["processes"].push_back(ProcessJson(process, snapshot));
  for (const Gpu& gpu : snapshot.gpus) json["gpus"].push_back(GpuJson(gpu));
  json["notices"] = snapshot.notices;
  json["counters"] = snapshot.counters;
  return json;
}

std::string Dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ttmem
