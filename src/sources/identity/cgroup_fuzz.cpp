#include <cstdint>

#include "sources/identity/cgroup.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ttmem::ParseCgroups({reinterpret_cast<const char*>(data), size});
  return 0;
}
