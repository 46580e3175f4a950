#include "store/run_log.h"

#include <bit>
#include <cerrno>
#include <cstring>

#include "base/files.h"
#include "store/database.h"

namespace ttmem {
namespace {

// The job's id and the payload follow.
struct Head {
  uint32_t head_checksum;  // Of the rest of the head, and the id.
  uint32_t kind, id_size, size, count, checksum;
};
static_assert(sizeof(Head) == 24 && std::endian::native == std::endian::little, "stored layout");

constexpr size_t kLongestId = 255;  // It is the name of a file.

}  // namespace

std::optional<uint64_t> AppendRecord(const Fd& file, RecordKind kind, std::string_view job_id, uint32_t count,
                                     std::string_view payload) {
  if (job_id.size() > kLongestId || payload.size() > INT32_MAX) {
    errno = EFBIG;
    return std::nullopt;
  }
  const Head head = {.kind = static_cast<uint32_t>(kind),
                     .id_size = static_cast<uint32_t>(job_id.size()),
                     .size = static_cast<uint32_t>(payload.size()),
                     .count = count,
                     .checksum = Checksum(payload)};
  std::string front = std::string(reinterpret_cast<const char*>(&head), sizeof head).append(job_id);
  const uint32_t checksum = Checksum(std::string_view(front).substr(sizeof checksum));
  std::memcpy(front.data(), &checksum, sizeof checksum);
  if (!WriteAll(file.get(), front) || !WriteAll(file.get(), payload)) return std::nullopt;
  return front.size() + payload.size();
}

std::optional<LogRecord> ReadRecord(const Fd& file, uint64_t offset, uint64_t end) {
  std::string front = ReadAt(file.get(), offset, sizeof(Head) + kLongestId);
  Head head{};
  if (front.size() < sizeof head) return std::nullopt;
  std::memcpy(&head, front.data(), sizeof head);
  if (front.size() < sizeof head + head.id_size) return std::nullopt;
  front.resize(sizeof head + head.id_size);
  if (Checksum(std::string_view(front).substr(sizeof head.head_checksum)) != head.head_checksum ||
      offset + front.size() + head.size > end) {
    return std::nullopt;
  }
  return LogRecord{static_cast<RecordKind>(head.kind),
                   front.substr(sizeof head),
                   head.count,
                   head.checksum,
                   head.size,
                   offset + front.size()};
}

}  // namespace ttmem
