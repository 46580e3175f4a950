#include "codec/codec.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace ttmem {
namespace {

using nlohmann::json;

// The stored fields of each type, under their own names. A name, once released, must stay.
template <typename T>
struct Fields;

#define TTMEM_FIELD(name) visit(#name, value.name);
#define TTMEM_FIELDS(Type, ...)                                           \
  template <>                                                             \
  struct Fields<Type> {                                                   \
    static void Each(auto& value, auto visit) {                           \
      NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(TTMEM_FIELD, __VA_ARGS__)) \
    }                                                                     \
  }

TTMEM_FIELDS(Usage, used_bytes, peak_bytes, capacity_bytes, largest_free_bytes_per_bank, banks, quality);
TTMEM_FIELDS(ProgramBuffers, bytes_per_core, peak_bytes_per_core);
TTMEM_FIELDS(KernelBytes, application_bytes, dispatch_bytes, fabric_bytes);
TTMEM_FIELDS(Footprint, memory, program_buffers, kernels);
TTMEM_FIELDS(Identity, pid, namespace_pid, uid, user, command, container, pod, pod_namespace, slurm_job);
TTMEM_FIELDS(Frame, file, line, function, source, native, runtime);
TTMEM_FIELDS(Site, frames, scope);
TTMEM_FIELDS(JobChip, logical_id, unique_id, gateway_unique_id, device, arch, board, pci_address, remote,
             mock);
TTMEM_FIELDS(SiteBytes, site, count, used_bytes);
TTMEM_FIELDS(Pool, kind, group, chips, banks, base, capacity_bytes_per_bank, opaque, opened, closed,
             used_bytes, peak_bytes, peak_time, at_peak);
TTMEM_FIELDS(ProgramExtent, group, base, end, peak_end, site, peak_site);
TTMEM_FIELDS(Kernel, name, type, bytes, chips, site, id);
TTMEM_FIELDS(Failure, cause, kind, pool, site, op, message, requested_bytes_per_bank, address_limit,
             program_end, limit, time, last_time, count, survived, buffers, buffers_complete);
TTMEM_FIELDS(Series, pool, site, low, high);
TTMEM_FIELDS(Timeline, start, step, pools, sites);
TTMEM_FIELDS(Losses, unrecorded_events, missed_events, dropped_failures, unknown_frees, notice);
TTMEM_FIELDS(Job, id, run_id, identity, state, quality, started, started_unix, as_of, chips, pools,
             footprints, shared_peaks, sites, buffers, programs, kernels, unloaded_kernels, failures,
             timeline, losses);
TTMEM_FIELDS(Telemetry, state, age_seconds, temperature_celsius, temperature_limit_celsius, power_watts,
             power_limit_watts, voltage_volts, current_amperes, aiclk_mhz, axiclk_mhz, arcclk_mhz, fan_rpm,
             heartbeat, pcie_generation, pcie_lanes, pcie_to_chip_bytes_per_second,
             pcie_from_chip_bytes_per_second, firmware);
TTMEM_FIELDS(HostMappings, pinned_bytes, dma_buffer_bytes, tlb_windows, complete);
TTMEM_FIELDS(GpuProcess, identity, used_bytes);
TTMEM_FIELDS(Gpu, index, id, name, used_bytes, capacity_bytes, temperature_celsius, power_watts, processes);
TTMEM_FIELDS(Chip, id, index, device, gateway, arch, board, pci_address, remote, mock, footprint, telemetry,
             exhausted_in_seconds);
TTMEM_FIELDS(Holding, chip, footprint, mappings);
TTMEM_FIELDS(Process, identity, source, job_id, started_unix, failure_count, chips);
TTMEM_FIELDS(Snapshot, unix_time, host, driver_version, chips, processes, gpus, notices, counters);

template <typename T>
concept Record = requires { sizeof(Fields<T>); };
template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept List = requires(T value) { value.emplace_back(); };
template <typename T>
concept KindArray = requires(T value) { value[Kind::kDram]; };

template <typename T>
json Write(const T& value) {
  if constexpr (std::is_same_v<T, Buffer>) {  // There can be millions, so they go without names.
    json row = {value.pool, value.site, value.address, value.bytes_per_bank, value.requested_bytes,
                value.time};
    if (!value.label.empty()) row.push_back(value.label);
    return row;
  } else if constexpr (Record<T>) {
    json object = json::object();
    Fields<T>::Each(value, [&](const char* name, const auto& field) {
      if (json written = Write(field); !written.is_null()) object[name] = std::move(written);
    });
    return object;
  } else if constexpr (Optional<T>) {
    return value ? Write(*value) : json();
  } else if constexpr (List<T> || KindArray<T>) {
    json array = json::array();
    for (const auto& item : value) array.push_back(Write(item));
    return array;
  } else {
    return value;
  }
}

template <typename T>
void Read(const json& from, T& value) {
  if constexpr (std::is_same_v<T, Buffer>) {
    value = {from.at(0), from.at(1), from.at(2), from.at(3), from.at(4), from.at(5)};
    if (from.size() > 6) from[6].get_to(value.label);
  } else if constexpr (Record<T>) {
    const auto& object = from.get_ref<const json::object_t&>();
    Fields<T>::Each(value, [&](const char* name, auto& field) {
      if (const auto found = object.find(name); found != object.end()) Read(found->second, field);
    });
  } else if constexpr (Optional<T>) {
    if (!from.is_null()) Read(from, value.emplace());
  } else if constexpr (KindArray<T>) {
    for (const Kind kind : kKinds) Read(from.at(static_cast<size_t>(kind)), value[kind]);
  } else if constexpr (List<T>) {
    value.clear();
    for (const json& item : from.get_ref<const json::array_t&>()) Read(item, value.emplace_back());
  } else {
    from.get_to(value);
  }
}

std::string Text(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

template <typename T>
T Decode(std::string_view text) {
  try {
    T value;
    Read(json::parse(text), value);
    return value;
  } catch (const json::exception& error) {
    throw Error(std::string("a record is damaged: ") + error.what());
  }
}

}  // namespace

std::string Encode(const Job& job) { return Text(Write(job)); }
std::string Encode(const Snapshot& snapshot) { return Text(Write(snapshot)); }

Job DecodeJob(std::string_view text) {
  Job job = Decode<Job>(text);
  Validate(job);
  return job;
}

Snapshot DecodeSnapshot(std::string_view text) {
  auto snapshot = Decode<Snapshot>(text);
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) {
      if (holding.chip >= snapshot.chips.size()) throw Error("a snapshot names a chip that it does not have");
    }
  }
  return snapshot;
}

}  // namespace ttmem
