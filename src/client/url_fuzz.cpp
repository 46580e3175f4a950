#include <cstdlib>

#include "base/error.h"
#include "client/http.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    const ttmem::Url url = ttmem::ParseUrl({reinterpret_cast<const char*>(data), size});
    // Both go into a request as they are.
    if ((url.authority + url.target).find_first_of(" \r\n") != std::string::npos) std::abort();
  } catch (const ttmem::UsageError&) {
    return 0;
  }
  return 0;
}
