#include "sources/driver/parse.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  ttmem::ParseUnsigned(text, 16);
  ttmem::ParseVersion(text);
  ttmem::ParseLinkSpeed(text);
  ttmem::ParsePids(text);
  ttmem::ParseMappings(text);
  return 0;
}
