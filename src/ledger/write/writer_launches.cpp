// The Writer's launches, uses, kernels, traces and hazards.
#include <tuple>

#include "ledger/write/state.h"

namespace ttmem::ledger {

void Writer::SetProgramBuffers(GroupId id, ProgramExtent extent) noexcept {
  layout::GroupRecord* const group = state_->groups.Find(id);
  if (group == nullptr) return;
  Shard& shard = state_->shards[id % layout::kShards];  // Its lock also guards the group's extents.
  const Hold hold(shard.lock);
  extent.time = Now();
  group->latest = extent;
  if (extent.bytes > group->highest.bytes) group->highest = extent;
  shard.Note({.address = extent.base,
              .bytes = extent.bytes,
              .id = id,
              .facts = extent.facts,
              .kind = EventKind::kProgramBuffers,
              .detail = static_cast<uint8_t>(extent.kind)});
}

ChipSetId Writer::InternChipSet(GroupId group, std::span<const ChipNumber> chips) noexcept {
  const StringId list = state_->names.Intern(chips);
  std::unique_lock hold(state_->shards[0].lock);
  const ChipSetId id = state_->launches.InternChipSet(group, list);
  hold.unlock();
  if (id == 0) AddNotice(kMissingLaunches, "the ledger has no room for more meshes' launches");
  return id;
}

// The buffer lies in a shard of its own, so it is looked up only for a margin that is to be kept.
void WriterState::Tighten(OpId op, const LaunchedProgram& program, Ceiling ceiling, Margin margin) {
  margin.base = program.base;
  margin.end = program.end;
  margin.against = Find(ceiling.pool, ceiling.address).value_or(Buffer());
  const Hold hold(shards[0].lock);
  launches.Tighten(op, program.chips, margin);
}

[[gnu::hot, gnu::flatten]] Launched Writer::Launch(const LaunchInfo& launch) noexcept {
  const layout::PoolRecord* const l1 = state_->pools.Find(launch.l1);
  if (l1 == nullptr || launch.programs.empty()) return {};
  const uint64_t top =
      launch.ceiling.pool != 0 ? launch.ceiling.address : l1->shape.base + l1->shape.capacity_per_bank;
  const auto margin_of = [&](const LaunchedProgram& program) {
    return program.end != 0 ? static_cast<int64_t>(top - program.end) : Margin::kNone;
  };
  const LaunchedProgram& largest = launch.programs.front();
  Launched launched{.margin = margin_of(largest)};

  std::unique_lock hold(state_->shards[0].lock);
  const Nanos time = Now();
  launched.op = state_->launches.Add(launch, time, {Used(launch.dram), Load(l1->used)});
  state_->shards[0].NoteAt({time, launch.workload, largest.end - largest.base,
                            static_cast<uint64_t>(launched.margin), launch.l1, launch.facts, 0,
                            EventKind::kLaunch});
  for (const Operand& input : launch.inputs)
    state_->shards[0].NoteAt({time, input.address, 0, 0, input.pool, launch.facts, 0, EventKind::kUse});
  for (const LaunchedProgram& program : launch.programs) {
    if (!state_->launches.IsTighter(launched.op, program.chips, margin_of(program))) continue;
    hold.unlock();
    state_->Tighten(launched.op, program, launch.ceiling,
                    {.bytes = margin_of(program), .time = time, .facts = launch.facts, .pool = launch.l1});
    hold.lock();
  }
  state_->NoteMarginInWindows(launched.margin);
  return launched;
}

void Writer::NoteUnknownLaunch() noexcept {
  const Hold hold(state_->shards[0].lock);
  state_->shards[0].Note({.kind = EventKind::kLaunch});
}

void Writer::NoteUse(Access access, Operand buffer, FactsId facts) noexcept {
  const Hold hold(state_->shards[0].lock);
  state_->shards[0].Note({.address = buffer.address,
                          .id = buffer.pool,
                          .facts = facts,
                          .kind = EventKind::kUse,
                          .detail = static_cast<uint8_t>(access)});
}

void Writer::NoteReplayUnder(OpId id, const LaunchedProgram& program, Ceiling ceiling) noexcept {
  const Op* const op = state_->launches.Find(id);
  state_->Tighten(id, program, ceiling,
                  {.bytes = static_cast<int64_t>(ceiling.address - program.end),
                   .time = Now(),
                   .facts = op != nullptr ? op->facts : 0,
                   .pool = op != nullptr ? op->l1 : ceiling.pool,
                   .replayed = 1});
}

void Writer::NoteTemporary(OpId id, PoolId pool, uint64_t address, uint64_t all_bytes_per_bank) noexcept {
  Op* const op = state_->launches.Find(id);
  const layout::PoolRecord* const record = state_->pools.Find(pool);
  if (op == nullptr || record == nullptr) return;
  const bool in_l1 = record->shape.kind == PoolKind::kL1;
  Raise(op->temporaries[in_l1], all_bytes_per_bank);
  if (const std::optional<Buffer> buffer = in_l1 ? Find(pool, address) : std::nullopt) {
    const Hold hold(state_->shards[0].lock);
    state_->launches.Redescribe(*op, *buffer);
  }
}

KernelId Writer::LoadKernel(const KernelInfo& kernel) noexcept {
  const layout::KernelRecord wanted{kernel.bytes, Intern(kernel.name), state_->names.Intern(kernel.chips),
                                    kernel.facts, static_cast<uint32_t>(kernel.type)};
  const auto key = [](const layout::KernelRecord& of) {
    return std::tie(of.bytes, of.name, of.chips, of.facts, of.type);
  };
  const Hold hold(state_->catalog_lock);
  auto& kernels = state_->kernels;
  const KernelId id = state_->Added(state_->kernel_index.FindOrInsert(
      Hash(Hash(wanted.bytes, wanted.name), uint64_t{wanted.chips} << 32 | wanted.facts),
      [&](KernelId known) { return key(kernels[known - 1]) == key(wanted); },
      [&] { return kernels.Append(wanted); }));
  if (id == 0) return 0;
  kernels[id - 1].time = Now();
  ++kernels[id - 1].loaded;
  state_->Note({.bytes = kernel.bytes, .id = id, .facts = kernel.facts, .kind = EventKind::kKernelLoad});
  return id;
}

void Writer::UnloadKernel(KernelId id) noexcept {
  const Hold hold(state_->catalog_lock);
  layout::KernelRecord* const kernel = state_->kernels.Find(id);
  if (kernel == nullptr || kernel->loaded == 0) return;
  --kernel->loaded;
  state_->Note({.bytes = kernel->bytes, .id = id, .facts = kernel->facts, .kind = EventKind::kKernelUnload});
}

TraceId Writer::BeginTrace(GroupId group, uint32_t number, FactsId facts) noexcept {
  const Trace trace{.number = number, .group = group, .facts = facts, .began = Now()};
  const Hold hold(state_->catalog_lock);
  const TraceId id = state_->traces.Begin(trace);
  state_->NoteTrace(EventKind::kTraceBegin, id, trace, facts);
  return id;
}

void Writer::EndTrace(TraceId id, TraceState state, const Capture& capture, std::span<const Written> written,
                      std::span<const TracedOp> ops, FactsId facts) noexcept {
  const Hold hold(state_->catalog_lock);
  Trace* const trace = state_->traces.Find(id);
  if (trace == nullptr) return;
  state_->traces.End(*trace, state, capture, written, ops);
  state_->NoteTrace(EventKind::kTraceEnd, id, *trace, facts);
}

void Writer::ReplayTrace(TraceId id, FactsId facts, int64_t margin) noexcept {
  state_->NoteMarginInWindows(margin);
  Trace* const trace = state_->traces.Find(id);
  if (trace != nullptr) Add(trace->replays, 1);
  state_->NoteTrace(EventKind::kTraceReplay, id, trace != nullptr ? *trace : Trace(), facts);
}

void Writer::ReleaseTrace(TraceId id, FactsId facts) noexcept {
  Trace* const trace = state_->traces.Find(id);
  if (trace == nullptr) return;
  trace->released = Now();
  if (trace->state == static_cast<uint32_t>(TraceState::kReady))
    Publish(trace->state, static_cast<uint32_t>(TraceState::kReleased));
  state_->NoteTrace(EventKind::kTraceRelease, id, *trace, facts);
}

void Writer::RecordHazard(const Hazard& hazard) noexcept {
  const Hold hold(state_->catalog_lock);
  state_->traces.AddHazard(hazard);
  const Buffer& buffer = hazard.buffer;
  state_->Note({.address = buffer.address,
                .bytes = buffer.bytes_per_bank,
                .requested_bytes = buffer.requested_bytes,
                .id = buffer.pool,
                .facts = buffer.facts,
                .kind = EventKind::kHazard,
                .detail = static_cast<uint8_t>(hazard.type)});
}

}  // namespace ttmem::ledger
