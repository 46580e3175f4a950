#include "sources/legacy/account.h"

#include <algorithm>

namespace ttmem::legacy {
namespace {

// 2 is tt-metal's SYSTEM_MEMORY, which it never reports, and the Python client's L1_SMALL.
constexpr std::array<Kind, 5> kWireKinds = {Kind::kDram, Kind::kL1, Kind::kL1Small, Kind::kL1Small,
                                            Kind::kTrace};

KernelType WireKernelType(uint8_t code) {
  return code == 1 ? KernelType::kFabric : code == 2 ? KernelType::kDispatch : KernelType::kApplication;
}

Account::Device EmptyDevice() {
  Account::Device device;
  for (Usage& usage : device.footprint.memory) usage.used_bytes = usage.peak_bytes = 0;
  return device;
}

void Replace(std::optional<Bytes>& total, std::optional<Bytes>& peak, Bytes old_bytes, Bytes new_bytes) {
  total = total.value_or(0) - old_bytes + new_bytes;
  peak = std::max(peak, total);
}

}  // namespace

size_t Account::Hash::operator()(uint64_t id) const noexcept {
  static const auto kSalt = static_cast<uint64_t>(Now());
  id = (id ^ kSalt) * 0x9e3779b97f4a7c15;
  return id ^ (id >> 32);
}

Outcome Account::Apply(const Request& report, bool has_room) {
  switch (report.type) {
    case Type::kAllocate:
    case Type::kCircularAllocate:
    case Type::kKernelLoad:
      return Add(report, has_room && record_count_ < kMaxRecordsPerClient);
    case Type::kFree:
    case Type::kCircularFree:
    case Type::kKernelUnload:
      return Remove(report);
    default:
      return Outcome::kInvalid;
  }
}

Outcome Account::Add(const Request& report, bool has_room) {
  if (report.device < 0 || report.device > kMaxDevice || report.size > kMaxRecordBytes)
    return Outcome::kInvalid;
  if (report.type == Type::kAllocate && report.code >= kWireKinds.size()) return Outcome::kInvalid;
  auto found = devices_.find(report.device);
  if (found == devices_.end()) {
    if (devices_.size() == kMaxDevicesPerClient) return Outcome::kOverLimit;
    found = devices_.emplace(report.device, EmptyDevice()).first;
  }
  if (report.type == Type::kAllocate) return AddBuffer(found->second, report, has_room);
  if (report.type == Type::kKernelLoad) return AddKernel(found->second, report, has_room);
  return AddCircular(found->second, report, has_room);
}

Outcome Account::AddBuffer(Device& device, const Request& report, bool has_room) {
  ids_are_serial_ = ids_are_serial_ && report.id > last_buffer_id_;
  last_buffer_id_ = report.id;

  const Kind kind = kWireKinds[report.code];
  uint32_t order = 0;
  for (auto [each, end] = device.buffers.equal_range(report.id); each != end; ++each) {
    Record& live = each->second;
    if (static_cast<Kind>(live.category) == kind) {
      ++live.references;
      return Outcome::kApplied;
    }
    order = std::max(order, live.order + 1);
  }
  if (!has_room) return Outcome::kOverLimit;
  device.buffers.emplace(
      report.id, Record{.bytes = report.size, .order = order, .category = static_cast<uint8_t>(kind)});
  ++record_count_;
  Usage& usage = device.footprint.memory[kind];
  Replace(usage.used_bytes, usage.peak_bytes, 0, report.size);
  return Outcome::kApplied;
}

// Programs lay their circular buffers over the same addresses, so an address counts once, at its latest size.
Outcome Account::AddCircular(Device& device, const Request& report, bool has_room) {
  auto found = device.circular_buffers.find(report.id);
  if (found == device.circular_buffers.end()) {
    if (!has_room) return Outcome::kOverLimit;
    found = device.circular_buffers.emplace(report.id, Record{.references = 0});
    ++record_count_;
  }
  ProgramBuffers& extent = device.footprint.program_buffers;
  Replace(extent.bytes_per_core, extent.peak_bytes_per_core, found->second.bytes, report.size);
  found->second.bytes = report.size;
  ++found->second.references;
  return Outcome::kApplied;
}

// Some clients report a kernel at every launch, and unload it once.
Outcome Account::AddKernel(Device& device, const Request& report, bool has_room) {
  if (!RemoveKernel(device, report.id) && !has_room) return Outcome::kOverLimit;
  const KernelType type = WireKernelType(report.code);
  device.kernels.emplace(report.id, Record{.bytes = report.size, .category = static_cast<uint8_t>(type)});
  ++record_count_;
  if (!device.footprint.kernels) device.footprint.kernels = KernelBytes{};
  (*device.footprint.kernels)[type] += report.size;
  return Outcome::kApplied;
}

// The size in a report of a release is not used: it is often 0.
Outcome Account::Remove(const Request& report) {
  if (const auto found = devices_.find(report.device); found != devices_.end()) {
    Device& device = found->second;
    if (report.type == Type::kFree && RemoveBuffer(device, report.id)) return Outcome::kApplied;
    if (report.type == Type::kCircularFree && RemoveCircular(device, report.id)) return Outcome::kApplied;
    if (report.type == Type::kKernelUnload && RemoveKernel(device, report.id)) return Outcome::kApplied;
  }
  // The clients that number their buffers put device 0 in every FREE.
  if (report.type == Type::kFree && report.device == 0 && ids_are_serial_) {
    for (auto& [number, device] : devices_) {
      if (RemoveBuffer(device, report.id)) return Outcome::kApplied;
    }
  }
  return Outcome::kUnknownFree;
}

// A FREE does not say which kind it means, so it takes the latest.
bool Account::RemoveBuffer(Device& device, uint64_t id) {
  const auto [first, end] = device.buffers.equal_range(id);
  const auto latest = std::max_element(
      first, end, [](const auto& a, const auto& b) { return a.second.order < b.second.order; });
  if (latest == end) return false;
  if (--latest->second.references > 0) return true;
  *device.footprint.memory[static_cast<Kind>(latest->second.category)].used_bytes -= latest->second.bytes;
  device.buffers.erase(latest);
  --record_count_;
  return true;
}

bool Account::RemoveCircular(Device& device, uint64_t id) {
  const auto found = device.circular_buffers.find(id);
  if (found == device.circular_buffers.end()) return false;
  if (--found->second.references > 0) return true;
  *device.footprint.program_buffers.bytes_per_core -= found->second.bytes;
  device.circular_buffers.erase(found);
  --record_count_;
  return true;
}

bool Account::RemoveKernel(Device& device, uint64_t id) {
  const auto found = device.kernels.find(id);
  if (found == device.kernels.end()) return false;
  (*device.footprint.kernels)[static_cast<KernelType>(found->second.category)] -= found->second.bytes;
  device.kernels.erase(found);
  --record_count_;
  return true;
}

}  // namespace ttmem::legacy
