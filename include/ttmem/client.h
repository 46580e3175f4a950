/* Reports the memory of an allocator other than tt-metal's to ttmem. Link libtt_alloc_tracker.
 *
 * Reporting is on when TT_ALLOC_TRACKING_ENABLED=1 or TT_TRACK_ALLOCATIONS=1, and under `ttmem run`. Any
 * thread may call any function, but not from a signal handler. None waits for a monitor or changes errno.
 * What a process has reported goes when it ends, and a forked child starts with nothing.
 *
 * A `device` is a chip's index in `ttmem status`, from 0 to TTMEM_MAX_DEVICES - 1. An `id` is any number that
 * tells a live item from the others of its sort on that device: an address does well. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum { TTMEM_MAX_DEVICES = 1024 };

/* tt-metal's numbers. 2 is taken as TTMEM_L1_SMALL. */
enum { TTMEM_DRAM = 0, TTMEM_L1 = 1, TTMEM_L1_SMALL = 3, TTMEM_TRACE = 4 };
enum { TTMEM_KERNEL_APPLICATION = 0, TTMEM_KERNEL_FABRIC = 1, TTMEM_KERNEL_DISPATCH = 2 };

typedef enum ttmem_result {
  TTMEM_OK = 0,
  TTMEM_DISABLED = 1,         /* Reporting is off, or the ledger could not be made. */
  TTMEM_INVALID_ARGUMENT = 2, /* A device or a type out of range, or a null pointer. */
  TTMEM_NOT_FOUND = 3,        /* Nothing live has this id. */
  TTMEM_NO_ROOM = 4
} ttmem_result;

int ttmem_is_enabled(void);

/* Ties a device to UMD's unique id, for programs whose numbering is not the host's. Call it first. */
ttmem_result ttmem_identify_device(int device, uint64_t unique_id);

/* A live buffer of the same type and id is replaced. */
ttmem_result ttmem_report_allocation(int device, uint64_t size, int type, uint64_t id);
/* If buffers of several types have this id, the latest goes. */
ttmem_result ttmem_report_deallocation(int device, uint64_t id);

/* `size` is per core. The live circular buffers of a device add up to its program buffers. */
ttmem_result ttmem_report_cb_allocation(int device, uint64_t size, uint64_t id);
ttmem_result ttmem_report_cb_deallocation(int device, uint64_t id);

/* A kernel that is loaded again under its id counts once. */
ttmem_result ttmem_report_kernel_load(int device, uint64_t size, int type, uint64_t id);
ttmem_result ttmem_report_kernel_unload(int device, uint64_t id);

/* Names a live buffer in reports. The text is copied, up to 4096 bytes; "" removes the label. */
ttmem_result ttmem_set_label(int device, uint64_t id, const char* label);
/* Sets `*label` to the label, or to "" if there is none. The text lasts as long as the process, but does not
 * pass to a forked child. */
ttmem_result ttmem_get_label(int device, uint64_t id, const char** label);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
