#pragma once

#include <array>
#include <span>
#include <string_view>

#include "ledger/write/shard.h"

namespace ttmem::ledger {

// The latest failures, each with a copy of its pool. The caller holds every shard's lock.
class FailureLog {
 public:
  explicit FailureLog(File& file) : file_(file), records_(file.header().failures) {}

  // `pool` is null if the facts name none. Returns the failure's id.
  uint32_t Add(const FailureFigures& figures, StringId op, std::string_view text,
               std::span<const uint64_t> inputs, const layout::PoolRecord* pool,
               std::span<const Shard> shards);

 private:
  using Record = layout::FailureRecord;

  template <typename Predicate>
  Record* Oldest(Predicate wanted);
  Record& Vacancy(uint64_t body_size, const Record* repeated);
  void Evict(Record& record);
  Region& BodyOf(const Record& record) { return bodies_[&record - records_.data()]; }

  File& file_;
  std::span<Record> records_;
  std::array<Region, layout::kMaxFailures + 1>
      bodies_;  // Each stays with its record for the next failure there.
  uint64_t body_bytes_ = 0;
  uint64_t serial_ = 0;
};

}  // namespace ttmem::ledger
