#include "store/first_blocks.h"

#include <protozero/varint.hpp>

#include "base/error.h"

namespace ttmem {

size_t UnpackFirstVersion(std::string_view packed, std::vector<Event>& events, size_t most) try {
  constexpr uint64_t kNeverWritten = 2, kLastType = 6;
  events.clear();
  const char* next = std::to_address(packed.begin());
  const char* const end = next + packed.size();
  size_t count = 0;
  for (uint64_t time = 0; next != end; ++count) {
    std::array<uint64_t, 6> fields{};
    for (uint64_t& field : fields) field = protozero::decode_varint(&next, end);
    const auto [type, delay, pool, site, address, bytes_per_bank] = fields;
    if (count == most || type > kLastType || pool > UINT32_MAX || site > UINT32_MAX)
      throw Error("a block of events holds an impossible one");
    time += protozero::decode_zigzag64(delay);
    if (type == kNeverWritten) continue;
    events.push_back({.time = static_cast<Nanos>(time),
                      .type = static_cast<EventType>(type),
                      .pool = static_cast<PoolId>(pool),
                      .facts = static_cast<FactsId>(site),
                      .address = address,
                      .bytes_per_bank = bytes_per_bank});
  }
  return count;
} catch (const protozero::exception&) {
  throw Error("a block of events is cut short");
}

}  // namespace ttmem
