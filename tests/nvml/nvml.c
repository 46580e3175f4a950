// A stand-in for NVML with two GPUs. The first has 40 processes, of which STANDIN_PID is the first. The
// second supports nothing but its name. STANDIN_INIT is what nvmlInit returns. STANDIN_COUNT gives the first
// fewer processes, STANDIN_MPS is the pid of an MPS client, and with STANDIN_R535 each entry has 32 bytes, of
// which the last eight hold STANDIN_PROTECTED.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kSuccess = 0, kNotSupported = 3, kInsufficientSize = 7, kVersionMismatch = 25, kProcesses = 40 };

typedef struct {
  unsigned version;
  unsigned long long total, reserved, free, used;
} Memory;

typedef struct {
  unsigned pid;
  unsigned long long used;
  unsigned gpu_instance, compute_instance;
} Process;

static const unsigned kGpus[] = {0, 1};

static unsigned Setting(const char* name) {
  const char* text = getenv(name);
  return text ? (unsigned)strtoul(text, NULL, 10) : 0;
}

int nvmlInit_v2(void) { return (int)Setting("STANDIN_INIT"); }

const char* nvmlErrorString(int status) {
  return status == 18 ? "Driver/library version mismatch" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 2;
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const unsigned** gpu) {
  *gpu = &kGpus[index];
  return kSuccess;
}

int nvmlDeviceGetName(const unsigned* gpu, char* name, unsigned size) {
  snprintf(name, size, "Stand-in GPU %c", 'A' + *gpu);
  return kSuccess;
}

int nvmlDeviceGetUUID(const unsigned* gpu, char* uuid, unsigned size) {
  snprintf(uuid, size, "GPU-000%u", *gpu);
  return kSuccess;
}

int nvmlDeviceGetMemoryInfo_v2(const unsigned* gpu, Memory* memory) {
  if (memory->version != 0x02000028) return kVersionMismatch;
  if (*gpu) return kNotSupported;
  *memory = (Memory){memory->version, 80ULL << 30, 1ULL << 30, 76ULL << 30, 3ULL << 30};
  return kSuccess;
}

int nvmlDeviceGetTemperature(const unsigned* gpu, int sensor, unsigned* celsius) {
  *celsius = 61;
  return *gpu || sensor ? kNotSupported : kSuccess;
}

int nvmlDeviceGetPowerUsage(const unsigned* gpu, unsigned* milliwatts) {
  *milliwatts = 212500;
  return *gpu ? kNotSupported : kSuccess;
}

static void Put(char* entries, size_t place, unsigned pid, unsigned long long used) {
  const Process process = {
      .pid = pid, .used = used, .gpu_instance = UINT32_MAX, .compute_instance = UINT32_MAX};
  const unsigned long long protected_bytes = Setting("STANDIN_PROTECTED");
  const size_t size = sizeof process + (Setting("STANDIN_R535") ? sizeof protected_bytes : 0);
  memcpy(entries + place * size, &process, sizeof process);
  memcpy(entries + place * size + sizeof process, &protected_bytes, size - sizeof process);
}

int nvmlDeviceGetComputeRunningProcesses_v3(const unsigned* gpu, unsigned* count, char* entries) {
  if (*gpu) return kNotSupported;
  const unsigned room = *count;
  *count = Setting("STANDIN_COUNT") ? Setting("STANDIN_COUNT") : kProcesses;
  if (room < *count) return kInsufficientSize;
  Put(entries, 0, Setting("STANDIN_PID"), 2ULL << 30);
  // Above the highest pid that Linux gives, and with NVML's mark for an unknown size.
  for (unsigned i = 1; i < *count; ++i) Put(entries, i, (1U << 22) + i, UINT64_MAX);
  return kSuccess;
}

int nvmlDeviceGetGraphicsRunningProcesses_v3(const unsigned* gpu, unsigned* count, char* entries) {
  if (*gpu) return kNotSupported;
  *count = 1;
  Put(entries, 0, Setting("STANDIN_PID"), 2ULL << 30);
  return kSuccess;
}

int nvmlDeviceGetMPSComputeRunningProcesses_v3(const unsigned* gpu, unsigned* count, char* entries) {
  if (*gpu) return kNotSupported;
  *count = Setting("STANDIN_MPS") ? 1 : 0;
  if (*count) Put(entries, 0, Setting("STANDIN_MPS"), 1ULL << 30);
  return kSuccess;
}
