#include <cstdlib>

#include "tracker/runtime_text.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace tracker = ttmem::tracker;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  for (const std::string_view part :
       {tracker::ParseRuntimeError(text).message, tracker::OpInSymbol(text), tracker::KernelName(text)}) {
    if (text.find(part) == std::string_view::npos) std::abort();
  }
  for (const auto& [id, chip] : tracker::ParseDescriptor(text)) {
    if (chip.number != id) std::abort();
  }
  return 0;
}
