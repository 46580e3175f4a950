// Which chip each of the runtime's devices is. A process may have several runtimes, such as a compiler's mock
// beside the real one, and each numbers its chips from 0.
#pragma once

#include <optional>

#include "tracker/hooks/registry.h"

namespace ttmem::tracker {

// Before a Device is constructed. `environment` and `context` are null in releases that have one runtime.
void NoteDevice(const void* device, const void* environment, void* context, int id) noexcept;

// These need the registry's lock.
std::optional<ledger::Chip> ChipOfDevice(const void* device);
ledger::Chip LatestChip(int id);  // For a mesh whose devices are unknown.

}  // namespace ttmem::tracker
