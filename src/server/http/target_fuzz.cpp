#include "server/http/message.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    ttmem::ParseTarget({reinterpret_cast<const char*>(data), size});
  } catch (const ttmem::HttpError& error) {
    ttmem::ErrorResponse(error.status(), error.what());
  }
  return 0;
}
