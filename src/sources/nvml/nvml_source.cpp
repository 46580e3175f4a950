#include "sources/nvml/nvml_source.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include "sources/identity/identity.h"

namespace ttmem {
namespace {

// The part of NVML's ABI that is used, so that a build needs no NVIDIA package.
using Handle = void*;
constexpr int kSuccess = 0, kInsufficientSize = 7, kDriverNotLoaded = 9, kFunctionNotFound = 13;
constexpr unsigned kNameBytes = 96;
constexpr uint64_t kNotAvailable = UINT64_MAX;
struct MemoryInfo {
  uint64_t total, free, used;
};
struct MemoryInfo2 {
  uint32_t version = sizeof(MemoryInfo2) | 2u << 24;
  uint64_t total = 0, reserved = 0, free = 0, used = 0;
};
// A process is a word with its pid, one with its bytes, and one with its MIG instance. Early R535 drivers
// add a fourth, under the same function's name.
constexpr size_t kWords = 3, kWideWords = 4;

using Usages = std::map<uint32_t, uint64_t>;  // Bytes, by pid.

// The words were zero before the call. Wide entries leave no pid where a narrow second one would have it, or
// else reach further than narrow ones could.
Usages ParseProcesses(const std::vector<uint64_t>& words, size_t count) {
  bool wide = count > 1 && static_cast<uint32_t>(words[kWords]) == 0;
  for (size_t at = count * kWords; at < count * kWideWords; ++at) wide = wide || words[at] != 0;
  Usages usages;
  for (size_t entry = 0; entry < count; ++entry) {
    const uint64_t* process = &words[entry * (wide ? kWideWords : kWords)];
    uint64_t& sum = usages[static_cast<uint32_t>(process[0])];  // It is listed for each MIG instance.
    sum = sum == kNotAvailable || process[1] == kNotAvailable ? kNotAvailable : sum + process[1];
  }
  return usages;
}

constexpr Nanos kHungAfter = 10 * kSecond;

class NvmlReader {
 public:
  NvmlSource::Reading operator()() {
    if (!std::exchange(loaded_, true)) library_ = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library_) {
      while (dlerror() != nullptr) continue;  // Frees the message, which this thread may not live to do.
      return {.absent = true};
    }
    int status = started_ ? kSuccess : Call("nvmlInit_v2");
    started_ = status == kSuccess;
    if (status == kDriverNotLoaded) return {};  // Many images carry the library to hosts with no GPU.
    unsigned count = 0;
    if (started_) status = Call("nvmlDeviceGetCount_v2", &count);
    if (status != kSuccess) {
      return {.problem = fmt::format("cannot list NVIDIA GPUs: {}; check that `nvidia-smi` works",
                                     Describe(status))};
    }
    NvmlSource::Reading reading;
    for (unsigned index = 0; index < count; ++index) reading.gpus.push_back(ReadGpu(index));
    return reading;
  }

 private:
  template <typename... Arguments>
  int Call(const std::string& name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name.c_str()));
    return function ? function(arguments...) : kFunctionNotFound;
  }

  std::string Describe(int status) const {
    const auto function = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    return function ? function(status) : fmt::format("NVML error {}", status);
  }

  std::string Text(const char* name, Handle gpu) const {
    char text[kNameBytes + 1] = {};
    return Call(name, gpu, text, kNameBytes) == kSuccess ? text : "";
  }

  Gpu ReadGpu(unsigned index) const {
    Gpu gpu{.index = static_cast<int32_t>(index), .id = fmt::format("gpu-{}", index)};
    Handle handle = nullptr;
    if (Call("nvmlDeviceGetHandleByIndex_v2", index, &handle) != kSuccess) return gpu;
    if (std::string uuid = Text("nvmlDeviceGetUUID", handle); !uuid.empty()) gpu.id = std::move(uuid);
    gpu.name = Text("nvmlDeviceGetName", handle);
    // The newer call leaves out what the driver reserves, as nvidia-smi does.
    if (MemoryInfo2 memory; Call("nvmlDeviceGetMemoryInfo_v2", handle, &memory) == kSuccess) {
      gpu.used_bytes = memory.used;
      gpu.capacity_bytes = memory.total;
    } else if (MemoryInfo older{}; Call("nvmlDeviceGetMemoryInfo", handle, &older) == kSuccess) {
      gpu.used_bytes = older.used;
      gpu.capacity_bytes = older.total;
    }
    constexpr int kCoreSensor = 0;
    unsigned value = 0;
    if (Call("nvmlDeviceGetTemperature", handle, kCoreSensor, &value) == kSuccess)
      gpu.temperature_celsius = value;
    if (Call("nvmlDeviceGetPowerUsage", handle, &value) == kSuccess) gpu.power_watts = value / 1e3;

    Usages used_by_pid;  // A process that both computes and draws is in two lists, with one figure.
    for (const char* list : {"Compute", "Graphics", "MPSCompute"})
      used_by_pid.merge(ListProcesses(fmt::format("nvmlDeviceGet{}RunningProcesses", list), handle));
    for (const auto& [pid, used] : used_by_pid) {
      gpu.processes.push_back(
          {Identify(static_cast<int32_t>(pid)), used == kNotAvailable ? std::nullopt : std::optional(used)});
    }
    return gpu;
  }

  Usages ListProcesses(const std::string& name, Handle gpu) const {
    constexpr unsigned kSpare = 32;  // For processes that start between two calls.
    const std::string function = name + (dlsym(library_, (name + "_v3").c_str()) ? "_v3" : "_v2");
    std::vector<uint64_t> words;
    unsigned count = 0;
    int status = kInsufficientSize;
    for (int attempt = 0; attempt < 3 && status == kInsufficientSize; ++attempt) {
      words.assign((count += kSpare) * kWideWords, 0);
      status = Call(function, gpu, &count, words.data());
    }
    return status == kSuccess && count * kWideWords <= words.size() ? ParseProcesses(words, count) : Usages();
  }

  void* library_ = nullptr;
  bool loaded_ = false, started_ = false;
};

}  // namespace

NvmlSource::NvmlSource(Nanos interval) : interval_(interval), sampler_(NvmlReader()) {}

void NvmlSource::Refresh() {
  const auto take = [&] {
    if (auto reading = sampler_.Take()) reading_ = std::move(*reading), unanswered_since_.reset();
  };
  take();
  const Nanos now = Now();
  if (reading_.absent || unanswered_since_ || !IsDue(now - asked_, interval_)) return;
  unanswered_since_ = asked_ = now;
  sampler_.Ask();
  sampler_.Await(now + kReadingPatience);
  take();
}

void NvmlSource::Observe(Observation& seen) {
  Refresh();
  if (unanswered_since_ && Now() - *unanswered_since_ > kHungAfter) {
    for (Gpu& gpu : reading_.gpus)
      gpu = {.index = gpu.index, .id = gpu.id, .name = gpu.name, .capacity_bytes = gpu.capacity_bytes};
    reading_.problem = "NVML does not answer; check that `nvidia-smi` works";
  }
  seen.gpus.insert(seen.gpus.end(), reading_.gpus.begin(), reading_.gpus.end());
  if (!reading_.problem.empty()) seen.notices.push_back(reading_.problem);
}

}  // namespace ttmem
