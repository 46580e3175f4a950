#include "server/push/protobuf.h"

#include <bit>
#include <optional>

namespace ttmem {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

uint64_t Tag(uint32_t field, WireType type) { return uint64_t{field} << 3 | type; }

std::optional<uint64_t> TakeVarint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

std::optional<ProtoField> TakeValue(std::string_view& rest, uint64_t type) {
  std::optional<uint64_t> number;
  if (type == kVarint || type == kDelimited) number = TakeVarint(rest);
  if (type == kFixed64) number = 8;
  if (type == kFixed32) number = 4;
  if (!number) return std::nullopt;
  if (type == kVarint) return ProtoField{.number = *number};
  if (*number > rest.size()) return std::nullopt;
  const std::string_view bytes = rest.substr(0, *number);
  rest.remove_prefix(*number);
  return ProtoField{.bytes = bytes};
}

}  // namespace

void ProtoWriter::Append(uint64_t varint) {
  for (; varint >= 0x80; varint >>= 7) bytes_ += static_cast<char>(varint | 0x80);
  bytes_ += static_cast<char>(varint);
}

ProtoWriter& ProtoWriter::Varint(uint32_t field, uint64_t value) {
  Append(Tag(field, kVarint));
  Append(value);
  return *this;
}

ProtoWriter& ProtoWriter::Fixed64(uint32_t field, uint64_t value) {
  Append(Tag(field, kFixed64));
  for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
  return *this;
}

ProtoWriter& ProtoWriter::Double(uint32_t field, double value) {
  return Fixed64(field, std::bit_cast<uint64_t>(value));
}

ProtoWriter& ProtoWriter::String(uint32_t field, std::string_view bytes) {
  Append(Tag(field, kDelimited));
  Append(bytes.size());
  bytes_ += bytes;
  return *this;
}

ProtoField FindProtoField(std::string_view message, uint32_t field) {
  while (const std::optional<uint64_t> tag = TakeVarint(message)) {
    const std::optional<ProtoField> value = TakeValue(message, *tag & 7);
    if (!value) break;
    if (*tag >> 3 == field) return *value;
  }
  return {};
}

}  // namespace ttmem
