#include "sources/umd/reply.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ttmem::ParseReply({reinterpret_cast<const char*>(data), size});
  return 0;
}
