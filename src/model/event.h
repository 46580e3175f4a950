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
  kTraceBegin = 7,
  kTraceEnd = 8,
  kTraceReplay = 9,
  kTraceRelease = 10,
  kHazard = 11,  // Carries the sizes and the facts of the buffer that is in danger.
  kLaunch = 12,  // Carries where its largest program's buffers lie, and its margin in place of a request.
};
constexpr EventType kLastEventType = EventType::kLaunch;
std::string_view Name(EventType type);

struct Event {
  Nanos time = 0;
  EventType type = EventType::kAllocate;
  PoolId pool = 0;
  FactsId facts = 0;
  Bytes address = 0;         // Of a kernel event, its id. Of a trace's, its place in Job::traces.
  Bytes bytes_per_bank = 0;  // Of a kernel event, its size.
  Bytes requested_bytes = 0;

  bool changes_buffer() const { return type <= EventType::kDescribe; }
  bool has_pool() const { return changes_buffer() || type == EventType::kHazard; }
  // Of a launch; none if it had no program buffers.
  std::optional<int64_t> margin() const {
    return bytes_per_bank != 0 ? std::optional(static_cast<int64_t>(requested_bytes)) : std::nullopt;
  }
  bool of_kernel() const { return type == EventType::kKernelLoad || type == EventType::kKernelUnload; }
  bool of_trace() const { return type >= EventType::kTraceBegin && type <= EventType::kTraceRelease; }
};

// The trace that an event is about. Null if it is about none, or if the job could not keep that one.
inline const Trace* TraceOf(const Job& job, const Event& event) {
  return event.of_trace() && event.address < job.traces.size() ? &job.traces[event.address] : nullptr;
}

// A job's events come in time order, in batches.
using EventVisitor = std::function<void(std::span<const Event>)>;

}  // namespace ttmem
