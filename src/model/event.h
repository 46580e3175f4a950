#pragma once

#include <functional>
#include <span>

#include "model/job.h"

namespace ttmem {

// The numbers are stored.
enum class EventType : uint8_t {
  kAllocate = 0,
  kFree = 1,      // Carries the sizes and the facts of the buffer that it frees.
  kDescribe = 2,  // The live buffer at this address has these facts from now on.
  kKernelLoad = 3,
  kKernelUnload = 4,
  kFailure = 5,
  kGap = 6,  // Events were missed. Every pool is empty, and the kAllocate events that follow restate them.
};
std::string_view Name(EventType type);

struct Event {
  Nanos time = 0;
  EventType type = EventType::kAllocate;
  PoolId pool = 0;
  FactsId facts = 0;
  Bytes address = 0;         // Of a kernel event, its id.
  Bytes bytes_per_bank = 0;  // Of a kernel event, its size.
  Bytes requested_bytes = 0;

  bool of_buffer() const { return type <= EventType::kDescribe; }  // Only those have a pool.
};

// A job's events come in time order, in batches.
using EventVisitor = std::function<void(std::span<const Event>)>;

}  // namespace ttmem
