// As much of protobuf's wire format as OTLP needs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ttmem {

// One message. Each call appends the field of that number.
class ProtoWriter {
 public:
  ProtoWriter& Varint(uint32_t field, uint64_t value);
  ProtoWriter& Fixed64(uint32_t field, uint64_t value);
  ProtoWriter& Double(uint32_t field, double value);
  ProtoWriter& String(uint32_t field, std::string_view bytes);  // For a string field they must be UTF-8.
  ProtoWriter& Message(uint32_t field, const ProtoWriter& inner) { return String(field, inner.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  void Append(uint64_t varint);

  std::string bytes_;
};

struct ProtoField {
  uint64_t number = 0;     // Of a varint.
  std::string_view bytes;  // Of a string or a message.
};
// Empty if the message lacks the field, or is damaged before it.
ProtoField FindProtoField(std::string_view message, uint32_t field);

}  // namespace ttmem
