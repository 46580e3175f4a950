// A stand-in for tt-metal with the symbols that the tracker hooks, for what a mock cluster cannot reach:
// chips that are not mock, dispatch kernels, a sub-device's own buffers, and releases that lack hooks.
#pragma once

#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

// Opens a mesh of Wormhole chips with these unique ids. One whose bit 32 is set is remote, behind the chip
// before it. Each has 12 DRAM banks of 1 GiB, 64 L1 banks of 1 MiB, and 12 trace banks of 64 KiB.
void standin_open(const uint64_t* unique_ids, int count);
void standin_close();
// After a close: opens the first chip again, with no mesh.
void standin_reopen_chip();

// As in tt-metal, the calls on one kind must take turns.
// Kinds are tt-metal's buffer types, 5 for the L1 of a sub-device, or 6 for a reopened chip's DRAM.
// Throws if there is no room.
uint64_t standin_allocate(int kind, uint64_t bytes_per_bank);
// These two take a free and aligned range. The second takes it for no buffer, as a restored state does.
uint64_t standin_allocate_at(int kind, uint64_t address, uint64_t bytes_per_bank);
void standin_reserve(int kind, uint64_t address, uint64_t bytes_per_bank);
// L1 from outside the free lists.
uint64_t standin_allocate_persistent(uint64_t bytes);
// Only with TT_METAL_ALLOCATOR_MODE_HYBRID set.
uint64_t standin_allocate_on_core(uint64_t bytes);
void standin_free(int kind, uint64_t address);
void standin_clear(int kind);

// On one chip, or on the mesh if `chip` is -1.
void standin_kernel(int chip, const char* name, uint32_t bytes);
// Cuts this much from the bottom of L1 for a sub-device of 8 cores. 0 gives it back.
void standin_sub_device(uint64_t bytes_per_bank);
}
#pragma GCC visibility pop
