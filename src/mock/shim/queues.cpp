// In ttnn 0.72 to 0.74 a mock builds the kernels of its command queues. Those of a remote chip need a fabric,
// which a mock never starts, so such a board cannot be opened. Later releases leave both steps out, as we do.
#include <cstdlib>

#include "mock/shim/original.h"

#define COMPILE_QUEUES "_ZN2tt8tt_metal25DispatchKernelInitializer24compile_dispatch_kernelsEv"
#define START_QUEUES "_ZN2tt8tt_metal25DispatchKernelInitializer26init_device_command_queuesEv"

namespace ttmem::mock {

void CompileQueues(void* initializer) TTMEM_REPLACES(COMPILE_QUEUES);
void StartQueues(void* initializer) TTMEM_REPLACES(START_QUEUES);

namespace {

void UnlessLeftOut(const char* symbol, void* initializer) {
  if (std::getenv("TTMEM_MOCK_NO_QUEUES") == nullptr) Original<void(void*)>(symbol)(initializer);
}

}  // namespace

void CompileQueues(void* initializer) { UnlessLeftOut(COMPILE_QUEUES, initializer); }
void StartQueues(void* initializer) { UnlessLeftOut(START_QUEUES, initializer); }

}  // namespace ttmem::mock
