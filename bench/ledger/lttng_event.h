// LTTng-UST includes this several times, to declare the tracepoint and to generate its code.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER ttmem_bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_event.h"

#if !defined(TTMEM_LTTNG_EVENT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define TTMEM_LTTNG_EVENT_H

#include <lttng/tracepoint.h>

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(ttmem_bench, allocate,
  LTTNG_UST_TP_ARGS(uint32_t, pool, uint64_t, address, uint64_t, bytes, uint64_t, requested, uint32_t, facts),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer(uint32_t, pool, pool)
    lttng_ust_field_integer(uint64_t, address, address)
    lttng_ust_field_integer(uint64_t, bytes, bytes)
    lttng_ust_field_integer(uint64_t, requested, requested)
    lttng_ust_field_integer(uint32_t, facts, facts)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
