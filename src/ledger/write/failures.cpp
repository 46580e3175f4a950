#include "ledger/write/failures.h"

#include <algorithm>
#include <tuple>

namespace ttmem::ledger {
namespace {

// Copies may take this much, or four times the newest if that is more. Beyond it, older failures make room.
constexpr uint64_t kBodyBudget = 16 << 20;

auto Key(const FailureFigures& figures) {
  return std::tie(figures.error, figures.pool, figures.facts, figures.requested_bytes,
                  figures.requested_bytes_per_bank, figures.limit, figures.program_base, figures.program_end,
                  figures.program_kind);
}

}  // namespace

template <typename Predicate>
FailureLog::Record* FailureLog::Oldest(Predicate wanted) {
  Record* oldest = nullptr;
  for (Record& record : records_) {
    if (wanted(record) && (oldest == nullptr || record.serial < oldest->serial)) oldest = &record;
  }
  return oldest;
}

void FailureLog::Evict(Record& record) {
  Announce(record.serial, 0);
  ledger::Add(file_.header().pulse.losses.failures, record.count);
}

// A record that readers ignore, with a body of that size if one can be had.
FailureLog::Record& FailureLog::Vacancy(uint64_t body_size, const Record* repeated) {
  Record* const roomy =
      Oldest([&](const Record& record) { return &record != repeated && BodyOf(record).size >= body_size; });
  if (roomy != nullptr && roomy->serial == 0) return *roomy;

  Record& vacant = *Oldest([](const Record& record) { return record.serial == 0; });
  if (roomy == nullptr || body_bytes_ + body_size <= std::max(kBodyBudget, 4 * body_size)) {
    // The margin keeps a job that fails while it grows from leaving a trail of bodies that are just too
    // small.
    if (const Region body = file_.Allocate(body_size + body_size / 4)) {
      body_bytes_ += body.size;
      BodyOf(vacant) = body;
      return vacant;
    }
  }
  if (roomy == nullptr) return vacant;
  Evict(*roomy);
  return *roomy;
}

uint32_t FailureLog::Add(const FailureFigures& figures, StringId op, std::string_view text,
                         std::span<const uint64_t> inputs, const layout::PoolRecord* pool,
                         std::span<const Shard> shards) {
  uint64_t buffers = 0;
  for (const Shard& shard : shards)
    shard.ForEachBuffer(figures.pool, [&](const layout::Slot&) { ++buffers; });
  const uint64_t body_size = layout::kMaxBlobBytes + buffers * sizeof(layout::Slot);

  Record* const repeated = Oldest([&](const Record& record) {
    return record.serial != 0 && record.op == op && Key(record.figures) == Key(figures);
  });
  Record& record = Vacancy(body_size, repeated);
  Region& body = BodyOf(record);
  if (!body) body = file_.Allocate(layout::kMaxBlobBytes);

  record = {.figures = figures,
            .count = 1,
            .time = Now(),
            .body = body.offset,
            .buffers = Record::kNoCopy,
            .op = op};
  record.count += repeated != nullptr ? repeated->count : 0;
  record.first_time = repeated != nullptr ? repeated->first_time : record.time;
  record.id = repeated != nullptr ? repeated->id : ++file_.header().pulse.failures;
  if (body) record.text_size = text.copy(reinterpret_cast<char*>(body.data), layout::kMaxBlobBytes);
  if (pool != nullptr) {
    record.shape = pool->shape;
    record.used = Load(pool->used);
    if (body.size >= body_size) {
      auto* next = reinterpret_cast<layout::Slot*>(body.data + layout::kMaxBlobBytes);
      const auto copy = [&](layout::Slot slot) {
        slot.link = std::ranges::find(inputs, slot.address) != inputs.end() ? 1 : 0;
        *next++ = slot;
      };
      for (const Shard& shard : shards) shard.ForEachBuffer(figures.pool, copy);
      record.buffers = buffers;
    }
  }
  Publish(record.serial, ++serial_);

  if (repeated != nullptr) {
    Announce(repeated->serial, 0);
  } else if (Record& oldest = *Oldest([](const Record&) { return true; }); oldest.serial != 0) {
    Evict(oldest);  // The next failure needs a vacancy.
  }
  return record.id;
}

}  // namespace ttmem::ledger
