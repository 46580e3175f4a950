#include "views/metrics/families.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace ttmem {
namespace {

using Labels = std::vector<MetricLabel>;
using Value = std::optional<double>;
using Type = MetricFamily::Type;

constexpr size_t kLongestLabel = 253;  // As long as a pod's name can be.

template <typename T>
Value Scaled(const std::optional<T>& value, double factor = 1) {
  return value ? Value(static_cast<double>(*value) * factor) : std::nullopt;
}

std::string LabelText(std::string_view text) { return Shorten(Printable(text), kLongestLabel); }

// An empty value is the same to Prometheus as no label.
Labels With(Labels labels, std::string_view name, std::string_view value) {
  if (!value.empty()) labels.push_back({name, LabelText(value)});
  return labels;
}

class Families {
 public:
  void Add(std::string_view name, std::string_view unit, std::string_view help, const Labels& labels,
           Value value) {
    if (!value) return;
    const auto [place, fresh] = places_.try_emplace(name, all_.size());
    if (fresh) all_.push_back({name, unit, help, name.ends_with("_total") ? Type::kCounter : Type::kGauge});
    all_[place->second].points.push_back({labels, *value});
  }
  std::vector<MetricFamily> Take() { return std::move(all_); }

 private:
  std::map<std::string_view, size_t> places_;
  std::vector<MetricFamily> all_;
};

void AddMemory(Families& out, const Labels& of_chip, const Chip& chip) {
  for (const Kind kind : kKinds) {
    const Usage& usage = chip.footprint.memory[kind];
    const Labels of = With(of_chip, "kind", Name(kind));
    out.Add("ttmem_memory_used_bytes", "By", "Memory that all processes hold.", of, Scaled(usage.used_bytes));
    out.Add("ttmem_memory_capacity_bytes", "By", "Memory that can be allocated.", of,
            Scaled(usage.capacity_bytes));
    out.Add("ttmem_memory_peak_bytes", "By", "The most memory held.", of, Scaled(usage.peak_bytes));
    out.Add("ttmem_memory_largest_free_per_bank_bytes", "By", "The largest free block in each bank.", of,
            Scaled(usage.largest_free_bytes_per_bank));
    out.Add("ttmem_memory_banks", "", "Banks that a buffer is spread over.", of, Scaled(usage.banks));
    out.Add("ttmem_memory_quality", "", "1, labelled with how far the figures can be trusted.",
            With(of, "quality", Name(usage.quality)), 1);
    out.Add("ttmem_memory_peak_quality", "", "1, labelled with how far the peak can be trusted.",
            With(of, "quality", Name(usage.peak_quality())), 1);
    out.Add("ttmem_memory_exhausted_in_seconds", "s", "The time left, while use keeps growing.", of,
            chip.exhausted_in_seconds[kind]);
  }
  out.Add("ttmem_program_buffers_per_core_bytes", "By", "L1 that the latest program's buffers span.", of_chip,
          Scaled(chip.footprint.program_buffers.bytes_per_core));
  out.Add("ttmem_l1_margin_per_core_bytes", "By", "The least L1 margin of the launches that were seen.",
          of_chip, Scaled(chip.footprint.program_buffers.least_margin_bytes_per_core));
  if (const auto& kernels = chip.footprint.kernels) {
    out.Add("ttmem_kernel_bytes", "By", "The size of the loaded kernels.", of_chip, kernels->total());
  }
}

void AddTelemetry(Families& out, const Labels& of, const Telemetry& now) {
  out.Add("ttmem_telemetry_state", "", "1, labelled with the state of the readings.",
          With(of, "state", Name(now.state)), 1);
  out.Add("ttmem_telemetry_age_seconds", "s", "How old the readings are.", of, now.age_seconds);
  out.Add("ttmem_temperature_celsius", "Cel", "The chip's temperature.", of, now.temperature_celsius);
  out.Add("ttmem_temperature_limit_celsius", "Cel", "Its limit.", of, now.temperature_limit_celsius);
  out.Add("ttmem_power_watts", "W", "The power that the chip draws.", of, now.power_watts);
  out.Add("ttmem_power_limit_watts", "W", "Its limit.", of, now.power_limit_watts);
  out.Add("ttmem_voltage_volts", "V", "The core voltage.", of, now.voltage_volts);
  out.Add("ttmem_current_amperes", "A", "The core current.", of, now.current_amperes);
  out.Add("ttmem_aiclk_hertz", "Hz", "The clock of the compute cores.", of, Scaled(now.aiclk_mhz, 1e6));
  out.Add("ttmem_fan_hertz", "Hz", "The fan's turns in a second.", of, Scaled(now.fan_rpm, 1.0 / 60));
  out.Add("ttmem_pcie_to_chip_bytes_per_second", "By/s", "PCIe traffic to the chip.", of,
          now.pcie_to_chip_bytes_per_second);
  out.Add("ttmem_pcie_from_chip_bytes_per_second", "By/s", "PCIe traffic from the chip.", of,
          now.pcie_from_chip_bytes_per_second);
}

void AddChips(Families& out, const Snapshot& snapshot) {
  std::vector<size_t> holders(snapshot.chips.size());
  std::vector<std::optional<double>> ages(snapshot.chips.size());
  for (const Process& process : snapshot.processes) {
    for (const Holding& holding : process.chips) {
      ++holders[holding.chip];
      ages[holding.chip] = std::max(ages[holding.chip], process.age_seconds);
    }
  }
  for (size_t place = 0; place < snapshot.chips.size(); ++place) {
    const Chip& chip = snapshot.chips[place];
    const std::string index = std::to_string(chip.index);
    // A mock chip's key would make new series for each job, so it is used only where the id is not enough.
    const bool repeats = std::ranges::count(snapshot.chips, chip.id, &Chip::id) > 1;
    const Labels of = With({}, "chip", repeats ? chip.key : chip.id);
    Labels facts = With(With(With(of, "index", index), "arch", chip.arch), "board", chip.board);
    facts = With(With(facts, "pci_address", chip.pci_address), "gateway", chip.gateway);
    facts = With(With(facts, "firmware", chip.telemetry.firmware), "mock", chip.mock ? "true" : "");
    facts = With(facts, "simulated", chip.simulated ? "true" : "");
    out.Add("ttmem_chip_info", "", "1, labelled with what the chip is.", facts, 1);
    out.Add("ttmem_chip_processes", "", "Processes that hold the chip.", of, holders[place]);
    out.Add("ttmem_chip_free", "", "1 if a new job could have the chip to itself.", of, Scaled(chip.free));
    out.Add("ttmem_memory_age_seconds", "s", "How old the figures are, while a holder cannot be read.", of,
            ages[place]);
    AddMemory(out, of, chip);
    AddTelemetry(out, of, chip.telemetry);
  }
}

void AddProcesses(Families& out, const Snapshot& snapshot) {
  const std::vector<Process>& processes = snapshot.processes;
  for (const SourceDescription& source : kSourceTypes) {
    out.Add("ttmem_processes", "", "Processes, by where their figures come from.",
            With({}, "source", source.name),
            std::count_if(processes.begin(), processes.end(),
                          [&](const Process& process) { return Name(process.source) == source.name; }));
  }
  out.Add("ttmem_processes_with_hazards", "", "Running processes that are known to have had a hazard.", {},
          std::count_if(processes.begin(), processes.end(),
                        [](const Process& process) { return process.hazard_count > 0u; }));
}

// What a group of processes holds, over all chips.
struct Share {
  PerKind<std::optional<Bytes>> used_bytes;
  std::set<size_t> chips;

  void Add(const Process& process) {
    for (const Holding& holding : process.chips) {
      chips.insert(holding.chip);
      for (const Kind kind : kKinds) {
        const std::optional<Bytes>& used = holding.footprint.memory[kind].used_bytes;
        if (used) used_bytes[kind] = used_bytes[kind].value_or(0) + *used;
      }
    }
  }
  void Write(Families& out, std::string_view name, std::string_view help, const Labels& of) const {
    for (const Kind kind : kKinds)
      out.Add(name, "By", help, With(of, "kind", Name(kind)), Scaled(used_bytes[kind]));
  }
};

void AddShares(Families& out, const Snapshot& snapshot, bool by_process) {
  std::map<std::string, Share> users, slurm_jobs;
  std::map<std::pair<std::string, std::string>, Share> pods;
  std::map<int32_t, Share> pids;
  for (const Process& process : snapshot.processes) {
    const Identity& who = process.identity;
    if (!who.user.empty()) users[LabelText(who.user)].Add(process);
    if (!who.pod.empty()) pods[{LabelText(who.pod_namespace), LabelText(who.pod)}].Add(process);
    if (!who.slurm_job.empty()) slurm_jobs[LabelText(who.slurm_job)].Add(process);
    if (by_process && who.pid) pids[*who.pid].Add(process);
  }
  for (const auto& [user, share] : users) {
    const Labels of = With({}, "user", user);
    share.Write(out, "ttmem_user_memory_used_bytes", "Memory that a user holds, on all chips.", of);
    out.Add("ttmem_user_chips", "", "Chips that a user holds.", of, share.chips.size());
  }
  // A scrape in Kubernetes adds `namespace` and `pod`, which name the daemon's own.
  for (const auto& [pod, share] : pods) {
    share.Write(out, "ttmem_pod_memory_used_bytes", "Memory that a pod holds, on all chips.",
                With(With({}, "holder_namespace", pod.first), "holder_pod", pod.second));
  }
  for (const auto& [job, share] : slurm_jobs) {
    share.Write(out, "ttmem_slurm_job_memory_used_bytes", "Memory that a Slurm job holds, on all chips.",
                With({}, "slurm_job", job));
  }
  for (const auto& [pid, share] : pids) {
    share.Write(out, "ttmem_process_memory_used_bytes", "Memory that a process holds, on all chips.",
                With({}, "pid", std::to_string(pid)));
  }
}

void AddGpu(Families& out, const Gpu& gpu) {
  const Labels of = With({}, "gpu", std::to_string(gpu.index));
  out.Add("ttmem_gpu_memory_used_bytes", "By", "GPU memory in use.", of, Scaled(gpu.used_bytes));
  out.Add("ttmem_gpu_memory_capacity_bytes", "By", "All GPU memory.", of, Scaled(gpu.capacity_bytes));
  out.Add("ttmem_gpu_temperature_celsius", "Cel", "The GPU's temperature.", of, gpu.temperature_celsius);
  out.Add("ttmem_gpu_power_watts", "W", "The power that the GPU draws.", of, gpu.power_watts);
}

void AddCounter(Families& out, Counter counter, uint64_t count) {
  const auto& [name, counter_class, help] = TypeOf(counter);
  if (counter_class == CounterClass::kFailure) {
    out.Add("ttmem_failures_total", "", "Requests for memory that the runtime refused.",
            With({}, "verdict", name.substr(name.find('_') + 1)), count);
  } else if (counter_class == CounterClass::kHazard) {
    out.Add("ttmem_hazards_total", "", "Live buffers whose addresses had a second owner.",
            With({}, "type", name.substr(name.find('_') + 1)), count);
  } else if (counter_class == CounterClass::kMissing) {
    out.Add("ttmem_losses", "", "What is missing from the figures of the jobs that run now.",
            With({}, "reason", name), count);
  } else {
    out.Add("ttmem_events_total", "", "What the daemon has done, lost and refused.",
            With(With({}, "event", name), "class", Name(counter_class)), count);
  }
}

}  // namespace

std::vector<MetricFamily> MetricFamilies(const Snapshot& snapshot, bool by_process) {
  Families out;
  out.Add("ttmem_host_info", "", "1, labelled with the host's name and its driver.",
          With(With({}, "hostname", snapshot.host), "driver_version", snapshot.driver_version), 1);
  out.Add("ttmem_notices", "", "Things that the daemon cannot see; its status names them.", {},
          snapshot.notices.size());
  AddChips(out, snapshot);
  AddProcesses(out, snapshot);
  AddShares(out, snapshot, by_process);
  for (const Gpu& gpu : snapshot.gpus) AddGpu(out, gpu);
  for (const auto& [counter, count] : snapshot.counters) AddCounter(out, counter, count);
  return out.Take();
}

}  // namespace ttmem
