#include <cstdlib>

#include "codec/rows.h"
#include "store/first_blocks.h"
#include "store/run_contents.h"

// Whatever unpacks, as either version, must pack to something that unpacks to the same.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ttmem;
  for (const auto unpack : {UnpackEvents, UnpackFirstVersion}) {
    std::vector<Event> events, again;
    try {
      unpack({reinterpret_cast<const char*>(data), size}, events, kMaxBlockEvents);
    } catch (const Error&) {
      continue;
    }
    const std::string packed = PackEvents(events);
    if (UnpackEvents(packed, again, kMaxBlockEvents) != events.size() || PackEvents(again) != packed)
      std::abort();
  }
  return 0;
}
