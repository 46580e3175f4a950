// Finds addresses that have two owners: a live buffer where a replay writes, or under another mesh's buffer.
// The functions that are noexcept take the registry's lock, and the others need it.
#pragma once

#include "tracker/hooks/registry.h"

namespace ttmem::tracker {

namespace internal {
inline constinit std::atomic<bool> watching{false}, capturing{false};
}  // namespace internal

// Whether a trace exists, or two meshes share a chip. Until then, an allocation costs only this test.
inline bool Watching() { return internal::watching.load(std::memory_order_relaxed); }
inline bool Capturing() { return internal::capturing.load(std::memory_order_relaxed); }

[[gnu::cold, gnu::noinline]] void WatchAllocation(const FreeList& list, uint64_t address) noexcept;
// The job says that the youngest buffer at this address may be overwritten.
void AcceptCorruption(bool in_dram, uint64_t address) noexcept;

// This thread has launched a workload, and `program` was its largest.
[[gnu::cold, gnu::noinline]] void NoteCapturedLaunch(const Group& mesh, ledger::FactsId facts,
                                                     const ledger::LaunchedProgram& program,
                                                     ledger::Launched launched);

void WatchMesh(const std::shared_ptr<Group>& mesh);
void ForgetMesh(const Group& mesh);

// `number` is the runtime's for the trace, and `facts` are those of the call.
struct TraceCall {
  ledger::Writer& writer;
  Group& mesh;
  uint32_t number;
  ledger::FactsId facts;
};
void BeginCapture(const TraceCall& call);
// Returns the ledger's id for it. The bytes are those that the runtime has counted for it.
ledger::TraceId EndCapture(const TraceCall& call, ledger::TraceState state, uint64_t counted_bytes);
void ReplayTrace(const TraceCall& call);
void ReleaseTrace(const TraceCall& call);

}  // namespace ttmem::tracker
