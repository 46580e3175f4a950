#include "sources/counters/counter_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string bytes(reinterpret_cast<const char*>(data), size);
  ttmem::CounterFileId(bytes);
  ttmem::CounterFile file;
  ttmem::ParseCounterFile(bytes, file);
  bytes.resize(ttmem::kCounterFileBytes, '\1');  // So that short inputs reach the slots too.
  ttmem::ParseCounterFile(bytes, file);
  return 0;
}
