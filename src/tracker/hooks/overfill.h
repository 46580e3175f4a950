// For `ttmem fit`, a job on a mock goes on when a pool is full. Nothing is stored at a mock's addresses, so
// from the first refusal on each request gets a made-up one. The runtime ignores a free of what it does not
// hold.
#pragma once

#include <optional>

#include "tracker/hooks/registry.h"

namespace ttmem::tracker {

// Never for L1, since ops plan around its addresses.
bool MayOverfill(const Group& group, ledger::PoolKind kind) noexcept;

// An address at which no live buffer of the list's pool begins. The pool must be open.
[[gnu::cold, gnu::noinline]] std::optional<uint64_t> MakeUpAddress(FreeList& list, bool bottom_up) noexcept;

// The job has asked for the list's figures.
[[gnu::cold, gnu::noinline]] void WarnOfSelfSizing(const FreeList* list) noexcept;

}  // namespace ttmem::tracker
