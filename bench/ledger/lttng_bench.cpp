// lttng_bench EVENTS: prints the nanoseconds that one enabled LTTng-UST tracepoint takes, with an
// allocation's fields.
#include <cstdio>
#include <string>

#include "base/clock.h"

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_event.h"

int main(int argc, char** argv) {
  if (argc != 2 || !lttng_ust_tracepoint_enabled(ttmem_bench, allocate)) {
    std::fputs("lttng_bench EVENTS needs a session that records ttmem_bench:allocate\n", stderr);
    return 2;
  }
  const uint64_t events = std::stoull(argv[1]);
  ttmem::Nanos start = 0;
  for (int pass = 0; pass < 2; ++pass) {  // The first warms up.
    start = ttmem::Now();
    for (uint64_t i = 0; i < events; ++i)
      lttng_ust_tracepoint(ttmem_bench, allocate, 1, i * 2048, 2048, 24000, i % 64);
  }
  std::printf("%f\n", static_cast<double>(ttmem::Now() - start) / static_cast<double>(events));
}
