// Lists the chips of this host and who holds their DRAM, through the query interface.
#include <inttypes.h>
#include <stdio.h>
#include <ttmem/query.h>

static void PrintBytes(uint64_t bytes) {
  if (bytes == TTMEM_UNKNOWN_BYTES) {
    fputs("N/A", stdout);
  } else {
    printf("%" PRIu64, bytes);
  }
}

int main(void) {
  ttmem_snapshot* snapshot = ttmem_snapshot_take();
  if (snapshot == NULL) {
    fprintf(stderr, "%s\n", ttmem_query_error());
    return 1;
  }
  for (size_t i = 0; i < ttmem_snapshot_chip_count(snapshot); ++i) {
    const ttmem_chip* chip = ttmem_snapshot_chip(snapshot, i);
    printf("chip %" PRId32 ": ", chip->index);
    PrintBytes(chip->memory.dram.used_bytes);
    fputs(" of ", stdout);
    PrintBytes(chip->memory.dram.capacity_bytes);
    printf(" bytes (%s)\n", chip->memory.dram.quality);
    for (size_t j = 0; j < chip->process_count; ++j) {
      const ttmem_process* process = ttmem_snapshot_process(snapshot, i, j);
      printf("  pid %" PRId32 ": ", process->pid);
      PrintBytes(process->memory.dram.used_bytes);
      putchar('\n');
    }
  }
  ttmem_snapshot_free(snapshot);
  return 0;
}
