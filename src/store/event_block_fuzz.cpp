#include <cstdlib>

#include "store/event_block.h"

// Whatever unpacks must pack to something that unpacks to the same.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<ttmem::Event> events, again;
  if (!ttmem::UnpackEvents({reinterpret_cast<const char*>(data), size}, events)) return 0;
  const std::string packed = ttmem::PackEvents(events);
  if (!ttmem::UnpackEvents(packed, again) || again.size() != events.size()) std::abort();
  if (ttmem::PackEvents(again) != packed) std::abort();
  return 0;
}
