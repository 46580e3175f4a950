#include "ledger/read/failures.h"

#include <algorithm>
#include <map>

namespace ttmem::ledger {
namespace {

using layout::FailureRecord;

constexpr int kAttempts = 4;

bool WellFormed(const FailureRecord& record) {
  return record.figures.error <= kLastFailureClass &&
         record.figures.program_kind <= ProgramBufferKind::kDataflow &&
         record.shape.kind <= PoolKind::kTrace && record.text_size <= layout::kMaxBlobBytes &&
         record.body <= layout::kMaxFileBytes &&
         (record.buffers == FailureRecord::kNoCopy ||
          record.buffers <= layout::kMaxFileBytes / sizeof(layout::Slot));
}

// `copied` adds up the bytes of all copies, since records may claim the same ones.
std::optional<Failure> Expand(View& view, const FailureRecord& record, uint64_t& copied) {
  Failure failure{record.id,         record.figures, record.count,
                  record.first_time, record.time,    view.ReadBlob(record.op)};
  failure.text.resize(record.text_size);
  if (!view.ReadBytes(record.body, failure.text.data(), failure.text.size())) return std::nullopt;
  if (record.shape.banks != 0) failure.shape = layout::Unpack(record.shape);
  failure.used_per_bank = record.used;
  if (record.buffers == FailureRecord::kNoCopy) return failure;

  const uint64_t size = record.buffers * sizeof(layout::Slot);
  if (!view.Holds(copied + size)) {
    view.Fault("a failure's buffers are longer than the file");
    return failure;
  }
  copied += size;
  std::vector<layout::Slot> slots(record.buffers);
  if (!view.ReadBytes(record.body + layout::kMaxBlobBytes, slots.data(), size)) return failure;
  std::vector<Buffer>& buffers = failure.buffers.emplace();
  buffers.reserve(slots.size());
  for (const layout::Slot& slot : slots) {
    buffers.push_back(layout::Unpack(slot));
    if (slot.link == 1) failure.inputs.push_back(slot.address);
  }
  std::sort(failure.inputs.begin(), failure.inputs.end());
  return failure;
}

// One pass over the records. False if the writer changed any meanwhile, in which case one may have been
// missed.
bool Gather(View& view, Nanos since, std::map<uint32_t, Failure>& by_id) {
  constexpr uint64_t kOffset = offsetof(layout::Header, failures);
  using Records = decltype(layout::Header::failures);
  Records before;
  Records records;
  if (!view.Read(kOffset, before) || !view.Read(kOffset, records)) return true;
  const auto unchanged = [&](size_t i) {
    uint64_t serial = 0;
    return view.Read(kOffset + i * sizeof(FailureRecord), serial) && serial == before[i].serial;
  };
  bool steady = true;
  uint64_t copied = 0;
  for (size_t i = 0; i < records.size(); ++i) {
    const FailureRecord& record = records[i];
    if (before[i].serial == 0 && record.serial == 0) continue;
    if (before[i].serial == 0 || !unchanged(i)) {
      steady = false;
    } else if (!WellFormed(record)) {
      view.Fault("a failure is malformed");
    } else if (record.time > since && (!by_id.contains(record.id) || by_id[record.id].count < record.count)) {
      std::optional<Failure> failure = Expand(view, record, copied);
      if (!unchanged(i)) {
        steady = false;
      } else if (failure) {
        by_id[record.id] = std::move(*failure);
      }
    }
  }
  return steady;
}

}  // namespace

uint64_t LatestFailureSerial(View& view) {
  decltype(layout::Header::failures) records;
  if (!view.Read(offsetof(layout::Header, failures), records)) return 0;
  uint64_t latest = 0;
  for (const FailureRecord& record : records) latest = std::max(latest, record.serial);
  return latest;
}

std::vector<Failure> CopyFailures(View& view, Nanos since) {
  layout::Pulse pulse{};
  std::map<uint32_t, Failure> by_id;
  if (!view.Read(offsetof(layout::Header, pulse), pulse) || pulse.failures == 0) return {};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (Gather(view, since, by_id)) break;
  }
  Nanos last_allocation = 0;
  for (const layout::ShardPulse& shard : pulse.shards)
    last_allocation = std::max(last_allocation, shard.last_allocation);

  std::vector<Failure> failures;
  for (auto& [id, failure] : by_id) {
    failure.went_on = last_allocation > failure.time;
    if (auto& buffers = failure.buffers) {
      std::sort(buffers->begin(), buffers->end(),
                [](const Buffer& a, const Buffer& b) { return a.address < b.address; });
    }
    failures.push_back(std::move(failure));
  }
  std::sort(failures.begin(), failures.end(),
            [](const Failure& a, const Failure& b) { return a.time < b.time; });
  return failures;
}

}  // namespace ttmem::ledger
