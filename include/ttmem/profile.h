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
/* For the Python package: its ContextVar of open scopes, which must be set. 0 if that cannot be read. */
int ttmem_scope_follow(const void* variable);

/* Bytes on one chip. Meshes that share a chip add up, and each figure is the highest among the chips. */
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

/* What a check for leaks or for a limit needs besides. */
typedef struct ttmem_checked {
  /* Allocated in the window and still live, whatever older buffers were freed. What the program cache and
   * traces keep for themselves is left out. */
  uint64_t kept_bytes;
  /* How far use rose above its start, without the program cache: that depends on what ran before. */
  uint64_t risen_bytes;
  int exact; /* 0 if anything may have been missed, so that the figures may be too low. */
} ttmem_checked;

typedef struct ttmem_check {
  ttmem_checked dram, l1, l1_small, trace;
  int64_t hazards; /* Buffers that were found to share their addresses; -1 if one could have been missed. */
  int64_t l1_margin_bytes_per_core; /* The least of any launch; INT64_MAX if none had program buffers. */
  int l1_margin_exact;              /* 0 if a launch or an L1 buffer may have been missed. */
} ttmem_check;

/* As ttmem_measure_end(), and fills in `check` too. */
int ttmem_measure_end_checked(ttmem_window* window, ttmem_measurement* result, ttmem_check* check);

/* A window sees only its own process. These tell whether one that it started could have used a device. Call
 * them from one thread at a time. The first is best called before any child is started. */
void ttmem_children_prepare(void);
/* Until the end, a thread looks at the descendants ten times a second. */
void ttmem_children_begin(void);
/* Returns a line for each reason to think so, or "". The text lasts until the next call. */
const char* ttmem_children_end(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
