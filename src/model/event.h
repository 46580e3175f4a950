#pragma once

#include <functional>
#include <span>

#include "model/job.h"

namespace ttmem {

enum class EventType : uint8_t {
  kAllocate,
  kFree,       // Carries the size and the site of the buffer that it frees.
  kPoolEmpty,  // The pool was cleared or closed; its buffers get no kFree of their own.
  kKernelLoad,
  kKernelUnload,
  kFailure,
  kGap,  // Events were missed. Every pool is empty, and the kAllocate events that follow restate what is
         // live.
};

struct Event {
  Nanos time = 0;
  EventType type = EventType::kAllocate;
  PoolId pool = 0;
  SiteId site = 0;
  Bytes address = 0;         // Of a kernel event, its id.
  Bytes bytes_per_bank = 0;  // Of a kernel event, its size.
};

// A job's events come in time order, in batches.
using EventVisitor = std::function<void(std::span<const Event>)>;

}  // namespace ttmem
