#include "ledger/write/launches.h"

#include <algorithm>
#include <utility>

namespace ttmem::ledger {
namespace {

// The figure comes last, so that a kill in between leaves the former one.
void Lower(Margin& least, Margin margin) {
  const int64_t bytes = std::exchange(margin.bytes, least.bytes);
  if (bytes >= least.bytes) return;
  least = margin;
  Publish(least.bytes, bytes);
}

bool IsOpOf(const Op& op, const LaunchInfo& launch) { return op.facts == launch.facts && op.l1 == launch.l1; }

}  // namespace

ChipSetId LaunchLog::InternChipSet(GroupId group, StringId chips) {
  return chip_set_index_.FindOrInsert(
      Hash(chips, group),
      [&](ChipSetId id) { return chip_sets_[id - 1].group == group && chip_sets_[id - 1].chips == chips; },
      [&] { return chip_sets_.size() < layout::kMaxChipSets ? chip_sets_.Append({group, chips}) : 0; });
}

[[gnu::noinline]] OpId LaunchLog::LookUp(const LaunchInfo& launch) {
  return op_index_.FindOrInsert(
      Hash(launch.facts, launch.l1), [&](OpId id) { return IsOpOf(ops_[id - 1], launch); },
      [&] { return ops_.size() < layout::kMaxOps ? ops_.Append({launch.facts, launch.l1}) : 0; });
}

// A model launches its ops in the same order again and again. By the time that one comes round its record has
// left the caches, so it is fetched while the op before it runs.
OpId LaunchLog::OpOf(const LaunchInfo& launch) {
  OpId id = last_ != nullptr ? last_->next : 0;
  if (id == 0 || !IsOpOf(ops_[id - 1], launch)) [[unlikely]] {
    id = LookUp(launch);
    if (last_ != nullptr) last_->next = id;
  }
  last_ = ops_.Find(id);
  if (const Op* const next = last_ != nullptr ? ops_.Find(last_->next) : nullptr) {
    __builtin_prefetch(next, 1, 2);
    __builtin_prefetch(&next->least, 1, 2);
  }
  return id;
}

OpId LaunchLog::Add(const LaunchInfo& launch, Nanos time, const std::array<uint64_t, 2>& used) {
  for (const LaunchedProgram& program : launch.programs) {
    ChipSet* const chips = chip_sets_.Find(program.chips);
    if (chips == nullptr) continue;
    chips->latest = {program.base, program.end - program.base, time, launch.facts};
    chips->latest_cores = program.cores;
    if (chips->latest.bytes <= chips->highest.bytes) continue;
    chips->highest = chips->latest;
    chips->highest_cores = program.cores;
  }
  const OpId id = OpOf(launch);
  Op* const op = ops_.Find(id);
  if (op == nullptr) [[unlikely]] {
    ledger::Add(header_.unlisted_launches, 1);
    return 0;
  }
  for (size_t kind = 0; kind < used.size(); ++kind) op->used[kind] = std::max(op->used[kind], used[kind]);
  const LaunchedProgram& largest = launch.programs.front();
  if (op->launches++ == 0 || largest.end - largest.base > op->program_bytes) {
    op->chips = largest.chips;
    op->cores = largest.cores;
    op->program_bytes = largest.end - largest.base;
  }
  return id;
}

bool LaunchLog::IsTighter(OpId op_id, ChipSetId chips_id, int64_t margin) const {
  const Op* const op = ops_.Find(op_id);
  const ChipSet* const chips = chip_sets_.Find(chips_id);
  return (op != nullptr && margin < op->least.bytes) || (chips != nullptr && margin < chips->least.bytes);
}

void LaunchLog::Tighten(OpId op_id, ChipSetId chips_id, const Margin& margin) {
  if (Op* const op = ops_.Find(op_id)) Lower(op->least, margin);
  if (ChipSet* const chips = chip_sets_.Find(chips_id)) Lower(chips->least, margin);
}

void LaunchLog::Redescribe(Op& op, const Buffer& buffer) {
  if (op.least.against.generation != buffer.generation) return;
  op.least.against.facts = buffer.facts;
  ChipSet* const chips = chip_sets_.Find(op.chips);
  if (chips != nullptr && chips->least.against.generation == buffer.generation)
    chips->least.against.facts = buffer.facts;
}

}  // namespace ttmem::ledger
