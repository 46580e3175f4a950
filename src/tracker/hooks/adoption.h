// Enters the devices, pools and buffers that the job had before the hooks went in.
#pragma once

namespace ttmem::tracker {

// The hooks must be in place, and openings and closes must wait at them. Buffers may come and go.
void AdoptOpenDevices();

// For the hook of a list's statistics, which runs under the allocator's lock.
[[gnu::cold, gnu::noinline]] void AdoptIfAsked(const void* list) noexcept;

}  // namespace ttmem::tracker
