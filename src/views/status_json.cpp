#include "views/status_json.h"

#include "model/process_kind.h"

namespace ttmem {
namespace {

void WriteUsage(JsonWriter& out, const Usage& usage) {
  out.Key("used_bytes").Value(usage.used_bytes);
  out.Key("peak_bytes").Value(usage.peak_bytes);
  out.Key("capacity_bytes").Value(usage.capacity_bytes);
  out.Key("largest_free_bytes_per_bank").Value(usage.largest_free_bytes_per_bank);
  out.Key("banks").Value(usage.banks);
  out.Key("quality").Value(Name(usage.quality));
  out.Key("peak_quality").Value(Name(usage.peak_quality()));
}

// With a `chip`, the footprint is that chip's own, and has its forecasts.
void WriteFootprint(JsonWriter& out, const Footprint& footprint, const Chip* chip = nullptr) {
  out.Key("memory").Object([&] {
    for (const Kind kind : kKinds) {
      out.Key(Name(kind)).Object([&] {
        WriteUsage(out, footprint.memory[kind]);
        if (chip != nullptr) out.Key("exhausted_in_seconds").Value(chip->exhausted_in_seconds[kind]);
      });
    }
  });
  out.Key("program_buffers").Object([&] {
    out.Key("bytes_per_core").Value(footprint.program_buffers.bytes_per_core);
    out.Key("peak_bytes_per_core").Value(footprint.program_buffers.peak_bytes_per_core);
    out.Key("least_margin_bytes_per_core").Value(footprint.program_buffers.least_margin_bytes_per_core);
  });
  const auto kernels = [&](Bytes KernelBytes::* type) {
    return footprint.kernels ? std::optional(*footprint.kernels.*type) : std::nullopt;
  };
  out.Key("kernels").Object([&] {
    out.Key("application_bytes").Value(kernels(&KernelBytes::application_bytes));
    out.Key("dispatch_bytes").Value(kernels(&KernelBytes::dispatch_bytes));
    out.Key("fabric_bytes").Value(kernels(&KernelBytes::fabric_bytes));
  });
}

void WriteTelemetry(JsonWriter& out, const Telemetry& telemetry) {
  out.Key("state").Value(Name(telemetry.state));
  out.Key("current").Value(telemetry.current());
  out.Key("age_seconds").Value(telemetry.age_seconds);
  out.Key("temperature_celsius").Value(telemetry.temperature_celsius);
  out.Key("temperature_limit_celsius").Value(telemetry.temperature_limit_celsius);
  out.Key("power_watts").Value(telemetry.power_watts);
  out.Key("power_limit_watts").Value(telemetry.power_limit_watts);
  out.Key("voltage_volts").Value(telemetry.voltage_volts);
  out.Key("current_amperes").Value(telemetry.current_amperes);
  out.Key("aiclk_mhz").Value(telemetry.aiclk_mhz);
  out.Key("axiclk_mhz").Value(telemetry.axiclk_mhz);
  out.Key("arcclk_mhz").Value(telemetry.arcclk_mhz);
  out.Key("fan_rpm").Value(telemetry.fan_rpm);
  out.Key("heartbeat").Value(telemetry.heartbeat);
  out.Key("pcie_generation").Value(telemetry.pcie_generation);
  out.Key("pcie_lanes").Value(telemetry.pcie_lanes);
  out.Key("pcie_to_chip_bytes_per_second").Value(telemetry.pcie_to_chip_bytes_per_second);
  out.Key("pcie_from_chip_bytes_per_second").Value(telemetry.pcie_from_chip_bytes_per_second);
  out.Key("firmware").TextOrNull(telemetry.firmware);
}

void WriteHolding(JsonWriter& out, const Holding& holding, const Chip& chip) {
  out.Key("id").Value(chip.id);
  out.Key("index").Value(chip.index);
  WriteFootprint(out, holding.footprint);
  if (!holding.mappings) return out.Key("mappings").Null();
  out.Key("mappings").Object([&, &mappings = *holding.mappings] {
    out.Key("pinned_bytes").Value(mappings.pinned_bytes);
    out.Key("dma_buffer_bytes").Value(mappings.dma_buffer_bytes);
    out.Key("tlb_windows").Value(mappings.tlb_windows);
    out.Key("complete").Value(mappings.complete);
  });
}

void WriteGpu(JsonWriter& out, const Gpu& gpu) {
  out.Key("index").Value(gpu.index);
  out.Key("id").TextOrNull(gpu.id);
  out.Key("name").TextOrNull(gpu.name);
  out.Key("used_bytes").Value(gpu.used_bytes);
  out.Key("capacity_bytes").Value(gpu.capacity_bytes);
  out.Key("temperature_celsius").Value(gpu.temperature_celsius);
  out.Key("power_watts").Value(gpu.power_watts);
  out.Key("processes").Array(gpu.processes, [&](const GpuProcess& process) {
    out.Object([&] {
      WriteIdentity(out, process.identity);
      out.Key("used_bytes").Value(process.used_bytes);
    });
  });
}

}  // namespace

void WriteIdentity(JsonWriter& out, const Identity& identity) {
  out.Key("pid").Value(identity.pid);
  out.Key("namespace_pid").Value(identity.namespace_pid);
  out.Key("uid").Value(identity.uid);
  out.Key("user").TextOrNull(identity.user);
  out.Key("command").TextOrNull(identity.command);
  out.Key("container").TextOrNull(identity.container);
  out.Key("pod").TextOrNull(identity.pod);
  out.Key("pod_namespace").TextOrNull(identity.pod_namespace);
  out.Key("slurm_job").TextOrNull(identity.slurm_job);
  out.Key("rank").Value(identity.rank);
  out.Key("ranks").Value(identity.ranks);
}

void WriteChip(JsonWriter& out, const Chip& chip) {
  out.Key("id").Value(chip.id);
  out.Key("name").Value(chip.name());
  out.Key("index").Value(chip.index);
  out.Key("device").Value(chip.device);
  out.Key("remote").Value(chip.remote);
  out.Key("gateway").TextOrNull(chip.gateway);
  out.Key("gateway_key").TextOrNull(chip.gateway_key());
  out.Key("arch").TextOrNull(chip.arch);
  out.Key("board").TextOrNull(chip.board);
  out.Key("pci_address").TextOrNull(chip.pci_address);
  out.Key("mock").Value(chip.mock);
  out.Key("simulated").Value(chip.simulated);
  out.Key("key").Value(chip.key);
  out.Key("free").Value(chip.free);
  WriteFootprint(out, chip.footprint, &chip);
  out.Key("telemetry").Object([&] { WriteTelemetry(out, chip.telemetry); });
}

void WriteProcess(JsonWriter& out, const Process& process, const Snapshot& snapshot) {
  WriteIdentity(out, process.identity);
  out.Key("source").Value(Name(process.source));
  out.Key("job").TextOrNull(process.job_id);
  out.Key("started").Value(process.started_unix ? std::optional(Seconds(*process.started_unix))
                                                : std::nullopt);
  out.Key("age_seconds").Value(process.age_seconds);
  out.Key("failure_count").Value(IsRead(process) ? std::nullopt : std::optional(process.failure_count));
  out.Key("hazard_count").Value(process.hazard_count);
  out.Key("chips").Array(process.chips, [&](const Holding& holding) {
    out.Object([&] { WriteHolding(out, holding, snapshot.chips[holding.chip]); });
  });
}

void WriteHost(JsonWriter& out, const Snapshot& snapshot) {
  out.Key("time").Value(Seconds(snapshot.unix_time));
  out.Key("host").TextOrNull(snapshot.host);
  out.Key("driver_version").TextOrNull(snapshot.driver_version);
  out.Key("chips").Array(snapshot.chips,
                         [&](const Chip& chip) { out.Object([&] { WriteChip(out, chip); }); });
  out.Key("processes").Array(snapshot.processes, [&](const Process& process) {
    out.Object([&] { WriteProcess(out, process, snapshot); });
  });
  out.Key("gpus").Array(snapshot.gpus, [&](const Gpu& gpu) { out.Object([&] { WriteGpu(out, gpu); }); });
  out.Key("counters").Object([&] {
    for (const auto& [counter, count] : snapshot.counters) out.Key(TypeOf(counter).name).Value(count);
  });
  out.Key("counter_types").Object([&] {
    for (const auto& [counter, count] : snapshot.counters) {
      const CounterType& type = TypeOf(counter);
      out.Key(type.name).Object([&] {
        out.Key("class").Value(Name(type.counter_class));
        out.Key("help").Value(type.help);
      });
    }
  });
}

JsonObject StatusJson(const Snapshot& snapshot) {
  return {[&snapshot](JsonWriter& out) {
    out.Key("schema").Value(1);
    WriteHost(out, snapshot);
    out.Key("failures").Plain("[]");
    out.Key("notices").Values(snapshot.notices);
  }};
}

std::string StatusLine(const Snapshot& snapshot) { return Dump(StatusJson(snapshot), -1); }

}  // namespace ttmem
