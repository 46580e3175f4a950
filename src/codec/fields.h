// The stored fields of each type, under their own names, and how they become JSON. A name, once released,
// stays.
#pragma once

#include <nlohmann/json.hpp>

#include "codec/rows.h"
#include "model/past.h"
#include "model/snapshot.h"

namespace ttmem::codec {

using nlohmann::json;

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

TTMEM_FIELDS(Usage, used_bytes, peak_bytes, capacity_bytes, largest_free_bytes_per_bank, banks, quality,
             peak_is_lower_bound);
TTMEM_FIELDS(Bounds, least, most);
TTMEM_FIELDS(ProgramBuffers, bytes_per_core, peak_bytes_per_core, least_margin_bytes_per_core);
TTMEM_FIELDS(KernelBytes, application_bytes, dispatch_bytes, fabric_bytes);
TTMEM_FIELDS(Footprint, memory, program_buffers, kernels);
TTMEM_FIELDS(Identity, pid, namespace_pid, uid, user, command, program, container, pod, pod_namespace,
             slurm_job, rank, ranks);
TTMEM_FIELDS(Frame, file, line, function, source, native, runtime, changed, continues);
TTMEM_FIELDS(Facts, label, top_down, site.role);  // The rest lies in tables that a job's facts share.
TTMEM_FIELDS(Tensor, shape, padded_shape, dtype, layout, memory_layout, placement, cores);
TTMEM_FIELDS(JobChip, logical_id, unique_id, gateway_unique_id, device, arch, board, pci_address, remote,
             mock, simulated, id_offset);
TTMEM_FIELDS(Pool, kind, group, chips, banks, alignment, base, capacity_bytes_per_bank, opaque, opened,
             closed, used_bytes, peak_bytes, peak_time, at_peak, given_size, reach_bytes_per_bank, facts,
             overfull, at_measured_peak);
TTMEM_FIELDS(Margin, bytes_per_core, base, end, time, facts, pool, replayed, against);
TTMEM_FIELDS(ProgramExtent, group, base, end, peak_end, facts, peak_facts, chips, cores, peak_cores, time,
             least);
TTMEM_FIELDS(Kernel, name, type, bytes, chips, facts, id);
TTMEM_FIELDS(Failure, cause, kind, pool, facts, op, message, requested_bytes_per_bank, address_limit,
             program_end, program_ceiling, trace_region_bytes, time, last_time, count, survived, buffers,
             buffers_complete, pool_base, room_bytes, overlap_bytes_per_bank, trace, requested_bytes, inputs);
TTMEM_FIELDS(Trace, id, group, facts, state, used_bytes, counted_bytes, launches, replays, began, ended,
             released, written);
TTMEM_FIELDS(Buffer, pool, facts, address, bytes_per_bank, requested_bytes, time);
TTMEM_FIELDS(Hazard, type, buffer, begin, end, other_facts, other_pool, trace, by_program, count, time,
             last_time);
TTMEM_FIELDS(Effort, allocations, launches, frees, freed_bytes);
TTMEM_FIELDS(Step, first, last, effort, pools, sites);
TTMEM_FIELDS(Timeline, start, interval, steps, at_last_allocation, drawn_until, counts_effort);
TTMEM_FIELDS(Losses, unrecorded_events, missed_events, dropped_failures, unknown_frees, dropped_traces,
             unlisted_launches, buffers_dropped, notice);
TTMEM_FIELDS(Job, id, run_id, identity, state, quality, started, started_unix, as_of, ended_by, chips, pools,
             footprints, chip_peaks, buffers, programs, kernels, unloaded_kernels, failures, timeline, losses,
             knows_traces, traces, hazards, hazard_counts, knows_launches, ops, knows_kernel_sizes,
             knows_uses, attached, source);
TTMEM_FIELDS(Telemetry, state, age_seconds, temperature_celsius, temperature_limit_celsius, power_watts,
             power_limit_watts, voltage_volts, current_amperes, aiclk_mhz, axiclk_mhz, arcclk_mhz, fan_rpm,
             heartbeat, pcie_generation, pcie_lanes, pcie_to_chip_bytes_per_second,
             pcie_from_chip_bytes_per_second, firmware);
TTMEM_FIELDS(HostMappings, pinned_bytes, dma_buffer_bytes, tlb_windows, complete);
TTMEM_FIELDS(GpuProcess, identity, used_bytes);
TTMEM_FIELDS(Gpu, index, id, name, used_bytes, capacity_bytes, temperature_celsius, power_watts, processes);
TTMEM_FIELDS(Chip, id, key, index, device, gateway, arch, board, board_id, pci_address, remote, mock,
             simulated, free, footprint, telemetry, exhausted_in_seconds);
TTMEM_FIELDS(Holding, chip, footprint, mappings);
TTMEM_FIELDS(Process, identity, source, job_id, started_unix, failure_count, chips, hazard_count,
             age_seconds);
TTMEM_FIELDS(Snapshot, unix_time, host, driver_version, chips, processes, gpus, notices, counters);

TTMEM_FIELDS(Sample, start_unix, used_bytes, temperature_celsius, power_watts, aiclk_mhz);
TTMEM_FIELDS(ChipPast, id, key, samples, remote);
TTMEM_FIELDS(PastJob, id, identity, state, started_unix, ended_unix, chip_count, peak_bytes, peak_quality,
             failure_count, unlisted_failures, hazard_count);
TTMEM_FIELDS(PastFailure, job_id, identity, unix_time, cause, kind, requested_bytes_per_bank, count, survived,
             site, scope, verdict);
TTMEM_FIELDS(Past, since_unix, until_unix, interval, chips, jobs, failures, more_jobs, more_failures,
             notices);

template <typename T>
concept Record = requires { sizeof(Fields<T>); };
template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept List = requires(T value) { value.emplace_back(); };
template <typename T>
concept Table = List<T> && requires { sizeof(Columns<typename T::value_type>); };
template <typename T>
concept KindArray = requires(T value) { value[Kind::kDram]; };

std::string ToBase64(std::string_view bytes);
std::string FromBase64(std::string_view text);

template <typename T>
json Write(const T& value) {
  if constexpr (Table<T>) {  // A tree of a million rows would take hundreds of megabytes.
    return value.empty() ? json() : json(ToBase64(PackRows(std::span(value))));
  } else if constexpr (std::is_same_v<T, SourceType>) {  // By name, so that their order may change.
    return Name(value);
  } else if constexpr (std::is_same_v<T, Counters>) {
    json object = json::object();
    for (const auto& [counter, count] : value) object[std::string(TypeOf(counter).name)] = count;
    return object;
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
  if constexpr (Table<T>) {
    UnpackRows(FromBase64(from.get_ref<const std::string&>()), value);
  } else if constexpr (std::is_same_v<T, SourceType>) {  // One that we do not know counts as the last.
    const auto found = std::ranges::find(kSourceTypes, from.get<std::string>(), &SourceDescription::name);
    value = static_cast<SourceType>(std::min(found, kSourceTypes.end() - 1) - kSourceTypes.begin());
  } else if constexpr (std::is_same_v<T, Counters>) {
    for (const auto& [name, count] : from.get_ref<const json::object_t&>()) {
      if (const std::optional<Counter> counter = CounterNamed(name)) value[*counter] = count;
    }
  } else if constexpr (Record<T>) {
    const auto& object = from.get_ref<const json::object_t&>();
    Fields<T>::Each(value, [&](const char* name, auto& field) {
      if (const auto found = object.find(name); found != object.end()) Read(found->second, field);
    });
    // The first release masked nothing, and named no program.
    if constexpr (std::is_same_v<T, Identity>) value.SetCommand(value.command);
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

// A job's record as the first release wrote it, which has "sites" in place of "facts".
Job ReadFirstVersion(json record);

}  // namespace ttmem::codec
