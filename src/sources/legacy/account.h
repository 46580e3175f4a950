// What one process has reported over the legacy socket.
#pragma once

#include <unordered_map>

#include "sources/legacy/protocol.h"

namespace ttmem::legacy {

constexpr size_t kMaxRecordsPerClient = 1'000'000;
constexpr size_t kMaxDevicesPerClient = 256;
constexpr int32_t kMaxDevice = 1023;  // Each number can become a chip in everyone's status and history.
constexpr Bytes kMaxRecordBytes = Bytes{1} << 40;  // So that no sum can overflow.

enum class Outcome : uint8_t {
  kApplied,
  kUnknownFree,  // Common, and harmless.
  kInvalid,      // An impossible device, size or type.
  kOverLimit,
};

// Invariant: each figure of a footprint is the sum over the live records, whatever Apply() is given.
class Account {
 public:
  struct Record {
    Bytes bytes = 0;
    uint32_t references = 1;  // Clients report an alias, or a cached program, again under the same id.
    uint32_t order = 0;       // Among the buffers of several kinds that share an id, the latest is highest.
    uint8_t category = 0;     // A Kind or a KernelType.
  };

  // Salted, since a client chooses the keys.
  struct Hash {
    size_t operator()(uint64_t id) const noexcept;
  };
  using Records = std::unordered_multimap<uint64_t, Record, Hash>;

  struct Device {
    Records buffers, circular_buffers, kernels;
    Footprint footprint;
  };

  // Anything but the six kinds of report is invalid. `has_room` is false if the server can take no new
  // record.
  Outcome Apply(const Request& report, bool has_room = true);

  const std::map<int32_t, Device>& devices() const { return devices_; }
  size_t record_count() const { return record_count_; }

 private:
  Outcome Add(const Request& report, bool has_room);
  Outcome AddBuffer(Device& device, const Request& report, bool has_room);
  Outcome AddCircular(Device& device, const Request& report, bool has_room);
  Outcome AddKernel(Device& device, const Request& report, bool has_room);
  Outcome Remove(const Request& report);
  bool RemoveBuffer(Device& device, uint64_t id);
  bool RemoveCircular(Device& device, uint64_t id);
  bool RemoveKernel(Device& device, uint64_t id);

  std::map<int32_t, Device> devices_;
  size_t record_count_ = 0;
  uint64_t last_buffer_id_ = 0;
  bool ids_are_serial_ = true;  // Each buffer's id has been above the one before, so it alone names a buffer.
};

}  // namespace ttmem::legacy
