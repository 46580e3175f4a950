// Records what reads and writes each tensor, if `ttmem run` has asked for that.
#pragma once

#include <atomic>
#include <span>

#include "tracker/hooks/registry.h"
#include "tracker/hooks/tensors.h"

namespace ttmem::tracker {

namespace internal {
inline constinit std::atomic<bool> recording_uses{false};
}  // namespace internal
inline bool RecordingUses() { return internal::recording_uses.load(std::memory_order_relaxed); }

// When a mesh opens: starts recording, or says in the ledger that there will be none.
[[gnu::cold, gnu::noinline]] void HearOfUses() noexcept;

// The pools in which a mesh's tensors lie.
struct TensorPools {
  ledger::PoolId dram = 0, l1 = 0, l1_small = 0;
  uint64_t l1_small_base = UINT64_MAX;
};

// The runtime has asked about a tensor. That waits to be an input of this thread's next launch.
[[gnu::noinline]] void NoteOperand(const void* tensor, const Storage& storage) noexcept;
// Those that wait, for a launch on this mesh. They last until the next is noted.
[[gnu::noinline]] std::span<const ledger::Operand> TakeOperands(const void* mesh,
                                                                const TensorPools& pools) noexcept;
// Those that no launch has taken become inputs of the call, or are dropped. It takes the registry's lock.
[[gnu::noinline]] void FinishOperands(bool were_used) noexcept;

[[gnu::cold, gnu::noinline]] void NoteUse(ledger::Access access, const void* mesh, uint64_t address) noexcept;

}  // namespace ttmem::tracker
