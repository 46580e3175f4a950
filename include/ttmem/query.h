/* Reads the chips of this host and who holds their memory, for monitors such as nvtop. Link libttmem_query.
 *
 * The figures are those of `ttmem status`: from the daemon if one answers, and read directly if not. No
 * device is opened. A snapshot never changes, so threads may share one. The library owns the structs, which
 * last as long as their snapshot; a later version only adds fields at their ends. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* An unknown size is this, an unknown reading NaN, an unknown number -1, and an unknown text "". */
#define TTMEM_UNKNOWN_BYTES UINT64_MAX

typedef struct ttmem_usage {
  uint64_t used_bytes, peak_bytes, capacity_bytes, largest_free_bytes_per_bank;
  const char* quality; /* "exact", "approximate", "lossy" or "untracked". */
} ttmem_usage;

typedef struct ttmem_memory {
  ttmem_usage dram, l1, l1_small, trace;
} ttmem_memory;

typedef struct ttmem_chip {
  const char *id, *arch, *board, *pci_address;
  int32_t index;
  int32_t device; /* N of /dev/tenstorrent/N. */
  int32_t remote, mock;
  ttmem_memory memory;
  const char* telemetry_state; /* "ok", "suspect", "stale", "eth_busy", "offline" or "unavailable". */
  double temperature_celsius, power_watts, aiclk_mhz;
  size_t process_count;
} ttmem_chip;

/* One process on one chip. Its texts are its own choice: escape them before they reach a terminal. */
typedef struct ttmem_process {
  int32_t pid;
  const char *user, *command;
  ttmem_memory memory;
} ttmem_process;

typedef struct ttmem_snapshot ttmem_snapshot;

/* Null on failure; ttmem_query_error() then tells why, until this thread's next call. */
ttmem_snapshot* ttmem_snapshot_take(void);
const char* ttmem_query_error(void);
void ttmem_snapshot_free(ttmem_snapshot* snapshot);

size_t ttmem_snapshot_chip_count(const ttmem_snapshot* snapshot);
/* Each is null past the end. `chip` is a place in the snapshot, from 0. */
const ttmem_chip* ttmem_snapshot_chip(const ttmem_snapshot* snapshot, size_t chip);
const ttmem_process* ttmem_snapshot_process(const ttmem_snapshot* snapshot, size_t chip, size_t process);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
