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
  // Carries its mesh's L1 pool, the size of its largest program's buffers, and its margin in place of a
  // request.
  kLaunch = 12,
  // The uses of the live buffer at an address. They carry the facts of the call, and no sizes.
  kInput = 13,  // A launch's inputs follow it, with its time. A call that launches nothing may have some too.
  kToHost = 14,
  kFromHost = 15,
  kExpose = 16,   // The job has asked for its address, so a kernel may use it unseen.
  kCollect = 17,  // Python's collector of cycles is about to free it.
};
constexpr EventType kLastEventType = EventType::kCollect;
std::string_view Name(EventType type);

struct Event {
  Nanos time = 0;
  EventType type = EventType::kAllocate;
  PoolId pool = 0;
  FactsId facts = 0;
  // Of a kernel event, its id. Of a trace's, its place in Job::traces. Of a launch, its program's number.
  Bytes address = 0;
  Bytes bytes_per_bank = 0;  // Of a kernel event, its size.
  Bytes requested_bytes = 0;

  bool changes_buffer() const { return type <= EventType::kDescribe; }
  bool is_use() const { return type >= EventType::kInput && type <= EventType::kCollect; }
  bool has_pool() const { return changes_buffer() || type == EventType::kHazard || is_use(); }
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
