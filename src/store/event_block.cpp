#include "store/event_block.h"

namespace ttmem {
namespace {

constexpr size_t kFields = 6, kMaxNumberBytes = 10;

uint64_t ZigZag(uint64_t value) { return (value << 1) ^ (0 - (value >> 63)); }
uint64_t UnZigZag(uint64_t value) { return (value >> 1) ^ (0 - (value & 1)); }

void PutNumber(uint64_t value, char*& out) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
}

bool TakeNumber(std::string_view& bytes, uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

}  // namespace

std::string PackEvents(std::span<const Event> events) {
  std::string block(events.size() * kFields * kMaxNumberBytes, '\0');
  char* out = block.data();
  uint64_t previous = 0;  // Unsigned, so that any difference of two times wraps and comes back.
  for (const Event& event : events) {
    const auto time = static_cast<uint64_t>(event.time);
    PutNumber(static_cast<uint64_t>(event.type), out);
    PutNumber(ZigZag(time - previous), out);
    PutNumber(event.pool, out);
    PutNumber(event.facts, out);
    PutNumber(event.address, out);
    PutNumber(event.bytes_per_bank, out);
    previous = time;
  }
  block.resize(out - block.data());
  return block;
}

bool UnpackEvents(std::string_view block, std::vector<Event>& events) {
  events.clear();
  uint64_t time = 0;
  while (!block.empty()) {
    std::array<uint64_t, kFields> fields{};
    for (uint64_t& field : fields) {
      if (!TakeNumber(block, field)) return false;
    }
    const auto [type, delay, pool, site, address, bytes_per_bank] = fields;
    if (type > static_cast<uint64_t>(EventType::kGap) || pool > UINT32_MAX || site > UINT32_MAX) return false;
    if (events.size() == kMaxBlockEvents) return false;
    time += UnZigZag(delay);
    events.push_back({.time = static_cast<Nanos>(time),
                      .type = static_cast<EventType>(type),
                      .pool = static_cast<PoolId>(pool),
                      .facts = static_cast<FactsId>(site),
                      .address = address,
                      .bytes_per_bank = bytes_per_bank});
  }
  return true;
}

}  // namespace ttmem
