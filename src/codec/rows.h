// Long tables of numbers, packed. A table is its number of columns and then its rows; each number is the
// zigzag-coded difference from the one above it, in LEB128. Readers pass over columns that they do not know,
// and take those that are missing for 0, so a column is added by naming it last.
#pragma once

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <span>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "model/event.h"

namespace ttmem {

template <typename Row>
struct Columns;

#define TTMEM_COLUMNS(Row, ...)                                 \
  template <>                                                   \
  struct Columns<Row> {                                         \
    static auto Of(auto& row) { return std::tie(__VA_ARGS__); } \
  }

TTMEM_COLUMNS(Buffer, row.pool, row.facts, row.address, row.bytes_per_bank, row.requested_bytes, row.time);
TTMEM_COLUMNS(Event, row.type, row.time, row.pool, row.facts, row.address, row.bytes_per_bank,
              row.requested_bytes);
TTMEM_COLUMNS(Written, row.kind, row.begin, row.end, row.facts, row.by_program);
TTMEM_COLUMNS(Op, row.facts, row.extent, row.cores, row.launches, row.replayed, row.program_bytes_per_core,
              row.dram_bytes, row.l1_bytes, row.temporary_dram_bytes, row.temporary_l1_bytes,
              row.least.bytes_per_core, row.least.base, row.least.end, row.least.time, row.least.facts,
              row.least.pool, row.least.replayed, row.least.against.pool, row.least.against.facts,
              row.least.against.address, row.least.against.bytes_per_bank, row.least.against.requested_bytes,
              row.least.against.time);
TTMEM_COLUMNS(Share, row.facts, row.count, row.used_bytes);
TTMEM_COLUMNS(Held, row.pool, row.facts, row.count, row.bytes);
TTMEM_COLUMNS(Movement, row.pool, row.facts, row.before, row.after, row.low, row.high, row.count_change);

template <typename Row>
constexpr size_t kColumnCount = std::tuple_size_v<decltype(Columns<Row>::Of(std::declval<Row&>()))>;

template <typename Row>
std::string PackRows(std::span<const Row> rows) {
  std::string packed;
  protozero::add_varint_to_buffer(&packed, kColumnCount<Row>);
  std::array<uint64_t, kColumnCount<Row>> above{};
  for (const Row& row : rows) {
    std::array<char, kColumnCount<Row> * protozero::max_varint_length> bytes;
    size_t column = 0, size = 0;
    const auto put = [&](auto field) {
      const auto value = static_cast<uint64_t>(field);
      const auto change = static_cast<int64_t>(value - std::exchange(above[column++], value));
      size += protozero::add_varint_to_buffer(&bytes[size], protozero::encode_zigzag64(change));
    };
    std::apply([&](auto... fields) { (put(fields), ...); }, Columns<Row>::Of(row));
    packed.append(bytes.data(), size);
  }
  return packed;
}

// Replaces `rows`. Throws an Error if the table is damaged, or has more than `most` rows.
template <typename Row>
void UnpackRows(std::string_view packed, std::vector<Row>& rows, size_t most = SIZE_MAX) try {
  const char* next = std::to_address(packed.begin());
  const char* const end = next + packed.size();
  const uint64_t columns = protozero::decode_varint(&next, end);
  const size_t numbers = std::count_if(next, end, [](char byte) { return (byte & 0x80) == 0; });
  if (columns == 0 || numbers / columns > most) throw Error("a table has an impossible size");
  rows.clear();
  rows.reserve(numbers / columns);
  std::array<uint64_t, kColumnCount<Row>> values{};
  while (next != end) {
    for (uint64_t column = 0; column < columns; ++column) {
      const int64_t change = protozero::decode_zigzag64(protozero::decode_varint(&next, end));
      if (column < values.size()) values[column] += change;
    }
    size_t column = 0;
    const auto take = [&]<typename Field>(Field& field) { field = static_cast<Field>(values[column++]); };
    std::apply([&](auto&... fields) { (take(fields), ...); }, Columns<Row>::Of(rows.emplace_back()));
  }
} catch (const protozero::exception&) {
  throw Error("a table is cut short");
}

inline std::string PackEvents(std::span<const Event> events) { return PackRows(events); }

// Gives the number of events in the block. Those of types that a later release added are left out.
inline size_t UnpackEvents(std::string_view packed, std::vector<Event>& events, size_t most) {
  UnpackRows(packed, events, most);
  const size_t count = events.size();
  std::erase_if(events, [](const Event& event) { return event.type > kLastEventType; });
  return count;
}

}  // namespace ttmem
