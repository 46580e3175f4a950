// A bump allocator that reports its buffers through the C interface.
//
//   ttmem run -- build/bin/example_report_c
#include <stdio.h>
#include <ttmem/client.h>

enum { kDevice = 0, kMiB = 1 << 20 };

static uint64_t next_address;

static uint64_t Allocate(uint64_t size, const char* label) {
  const uint64_t address = next_address;
  next_address += size;
  ttmem_report_allocation(kDevice, size, TTMEM_DRAM, address);
  ttmem_set_label(kDevice, address, label);
  return address;
}

int main(void) {
  if (!ttmem_is_enabled()) puts("reporting is off: use `ttmem run`, or set TT_ALLOC_TRACKING_ENABLED=1");
  const uint64_t weights = Allocate(64 * kMiB, "weights");
  const uint64_t activations = Allocate(16 * kMiB, "activations");
  ttmem_report_deallocation(kDevice, activations);
  ttmem_report_deallocation(kDevice, weights);
  return 0;
}
