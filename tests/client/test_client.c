// A job without tt-metal, for tests and benchmarks. It reports through the client API as standard input tells
// it.
//
// It first prints {"pid": N, "enabled": B}, and then {"pid": N, "result": R} after each command, where R is
// the last ttmem_result that was not TTMEM_OK, or 0. It exits, freeing nothing, at the end of its input.
//
//   identify DEVICE UNIQUE_ID
//   alloc DEVICE SIZE TYPE ID            free DEVICE ID
//   cb DEVICE SIZE ID                    cb_free DEVICE ID
//   kernel DEVICE SIZE TYPE ID           unload DEVICE ID
//   label DEVICE ID TEXT                 get_label DEVICE ID    adds "label"
//   fill DEVICE SIZE TYPE ID COUNT       allocates COUNT buffers, from ID up
//   churn DEVICE SIZE EVENTS RATE        allocates and frees in turn: RATE events a second, or flat out if 0
//   threads DEVICE SIZE THREADS COUNT    each thread allocates and labels COUNT buffers, and frees every
//   other fork DEVICE SIZE                     a child allocates SIZE, answers, and lives as long as this
//   process
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "ttmem/client.h"

enum { kMaxNumbers = 5, kMaxThreads = 64 };

static _Atomic int result;

static void Note(ttmem_result latest) {
  if (latest != TTMEM_OK) result = latest;
}

static void Answer(const char* label) {
  printf("{\"pid\": %d, \"result\": %d", getpid(), result);
  if (label != NULL) {
    fputs(", \"label\": \"", stdout);
    for (const unsigned char* c = (const unsigned char*)label; *c != 0; ++c) {
      printf(*c < ' ' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
    }
    putchar('"');
  }
  puts("}");
}

static void Churn(int device, uint64_t size, uint64_t events, uint64_t rate) {
  const uint64_t batch = rate / 400 * 2 + 2;  // It sleeps about 200 times a second.
  struct timespec start;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (uint64_t done = 0; done < events; done += 2) {
    if (rate != 0 && done % batch == 0) {
      const uint64_t nanos = start.tv_nsec + done * 1000000000 / rate;
      const struct timespec due = {start.tv_sec + (time_t)(nanos / 1000000000), (long)(nanos % 1000000000)};
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    const uint64_t id = UINT64_C(1) << 62 | (done % 2048) << 12;
    Note(ttmem_report_allocation(device, size, TTMEM_DRAM, id));
    Note(ttmem_report_deallocation(device, id));
  }
}

struct Share {
  pthread_t thread;
  int device;
  uint64_t size, first, count;
};

static void* Work(void* argument) {
  const struct Share* share = argument;
  for (uint64_t id = share->first; id < share->first + share->count; ++id) {
    const char* wanted = id % 3 == 0 ? "weights" : "cache";
    const char* label = "";
    Note(ttmem_report_allocation(share->device, share->size, TTMEM_DRAM, id));
    Note(ttmem_set_label(share->device, id, wanted));
    Note(ttmem_get_label(share->device, id, &label));
    if (strcmp(label, wanted) != 0) Note(TTMEM_NOT_FOUND);
    if (id % 2 == 1) Note(ttmem_report_deallocation(share->device, id));
  }
  return NULL;
}

static void RunThreads(int device, uint64_t size, uint64_t threads, uint64_t count) {
  struct Share shares[kMaxThreads];
  if (threads > kMaxThreads) abort();
  for (uint64_t i = 0; i < threads; ++i) {
    shares[i] = (struct Share){.device = device, .size = size, .first = i * count, .count = count};
    if (pthread_create(&shares[i].thread, NULL, Work, &shares[i]) != 0) abort();
  }
  for (uint64_t i = 0; i < threads; ++i) pthread_join(shares[i].thread, NULL);
}

static void Fork(int device, uint64_t size) {
  const pid_t child = fork();
  if (child < 0) abort();
  if (child > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  Note(ttmem_report_allocation(device, size, TTMEM_DRAM, 1));
  Answer(NULL);
  for (;;) pause();
}

static void Obey(char* line) {
  const char* verb = strsep(&line, " ");
  const int wanted = strcmp(verb, "label") == 0 ? 2 : kMaxNumbers;
  uint64_t n[kMaxNumbers] = {0};
  for (int i = 0; i < wanted && line != NULL; ++i) n[i] = strtoull(strsep(&line, " "), NULL, 0);
  const int device = (int)n[0];
  const char* label = NULL;

  result = TTMEM_OK;
  if (strcmp(verb, "identify") == 0) {
    Note(ttmem_identify_device(device, n[1]));
  } else if (strcmp(verb, "alloc") == 0) {
    Note(ttmem_report_allocation(device, n[1], (int)n[2], n[3]));
  } else if (strcmp(verb, "free") == 0) {
    Note(ttmem_report_deallocation(device, n[1]));
  } else if (strcmp(verb, "cb") == 0) {
    Note(ttmem_report_cb_allocation(device, n[1], n[2]));
  } else if (strcmp(verb, "cb_free") == 0) {
    Note(ttmem_report_cb_deallocation(device, n[1]));
  } else if (strcmp(verb, "kernel") == 0) {
    Note(ttmem_report_kernel_load(device, n[1], (int)n[2], n[3]));
  } else if (strcmp(verb, "unload") == 0) {
    Note(ttmem_report_kernel_unload(device, n[1]));
  } else if (strcmp(verb, "label") == 0) {
    Note(ttmem_set_label(device, n[1], line != NULL ? line : ""));
  } else if (strcmp(verb, "get_label") == 0) {
    Note(ttmem_get_label(device, n[1], &label));
  } else if (strcmp(verb, "fill") == 0) {
    for (uint64_t i = 0; i < n[4]; ++i) Note(ttmem_report_allocation(device, n[1], (int)n[2], n[3] + i));
  } else if (strcmp(verb, "churn") == 0) {
    Churn(device, n[1], n[2], n[3]);
  } else if (strcmp(verb, "threads") == 0) {
    RunThreads(device, n[1], n[2], n[3]);
  } else if (strcmp(verb, "fork") == 0) {
    Fork(device, n[1]);
    return;
  } else {
    fprintf(stderr, "unknown command: %s\n", verb);
    exit(2);
  }
  Answer(label);
}

int main(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("{\"pid\": %d, \"enabled\": %s}\n", getpid(), ttmem_is_enabled() ? "true" : "false");
  char line[8192];
  while (fgets(line, sizeof line, stdin) != NULL) {
    line[strcspn(line, "\n")] = 0;
    Obey(line);
  }
  return 0;
}
