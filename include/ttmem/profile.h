/* Lets a tracked job name and measure parts of itself. Link libtt_alloc_tracker. The Python package is built
 * on these. They cover all that the process allocates, through tt-metal or through ttmem/client.h. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The name by which ttmem's commands know this process. Makes its ledger if need be; null if tracking is off
 * or there can be no ledger. */
const char* ttmem_job_id(void);

/* Names what the calling thread allocates, until it leaves with the token that it got. */
uint32_t ttmem_scope_enter(const char* name);
void ttmem_scope_leave(uint32_t token);

/* Bytes on one chip. Where several meshes are open, each figure is the highest among them. */
typedef struct ttmem_measured {
  uint64_t start_bytes, peak_bytes;
  uint64_t left_bytes; /* How much more is in use at the end than at the start; 0 if it is less. */
} ttmem_measured;

typedef struct ttmem_measurement {
  ttmem_measured dram, l1, l1_small, trace;
} ttmem_measurement;

typedef struct ttmem_window ttmem_window;

/* A window sees every thread. Null if there is no ledger, or if eight are open. */
ttmem_window* ttmem_measure_begin(void);
/* Frees the window. Returns 0, and leaves `result` alone, if it was null or was opened before a fork. */
int ttmem_measure_end(ttmem_window* window, ttmem_measurement* result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
