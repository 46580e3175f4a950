// The shim is preloaded into mock jobs, to mend faults that tt-metal has only there.
#pragma once

#include <dlfcn.h>

#define TTMEM_REPLACES(symbol) __asm__(symbol) __attribute__((visibility("default")))

namespace ttmem::mock {

// The tracker may hook the same function, so the next definition comes first. There is none when Python has
// loaded the runtime privately.
template <typename Function>
Function* Original(const char* symbol) {
  void* found = dlsym(RTLD_NEXT, symbol);
  if (found == nullptr) found = dlsym(dlopen("libtt_metal.so", RTLD_NOLOAD | RTLD_NOW), symbol);
  return reinterpret_cast<Function*>(found);
}

}  // namespace ttmem::mock
