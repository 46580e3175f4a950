// The Writer's names, pools, buffers, windows and failures.
#include "ledger/writer.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "ledger/write/process.h"
#include "ledger/write/prune.h"
#include "ledger/write/state.h"

namespace ttmem::ledger {
namespace {

class HoldAll {
 public:
  explicit HoldAll(Shards& shards) : shards_(shards) {
    for (Shard& shard : shards_) shard.lock.lock();
  }
  HoldAll(const HoldAll&) = delete;
  ~HoldAll() {
    for (Shard& shard : shards_) shard.lock.unlock();
  }

 private:
  Shards& shards_;
};

Event PoolEvent(EventKind kind, PoolId id, const layout::Shape& shape) {
  return {.address = shape.base,
          .bytes = layout::Unpack(shape).capacity_per_bank.value_or(0),
          .id = id,
          .kind = kind};
}

}  // namespace

std::unique_ptr<Writer> Writer::Create(const WriterOptions& options, std::string* error) noexcept try {
  const Discreet discreet;
  PruneFolder(options.folder, File::FirstSize(uint64_t{options.ring_blocks} * sizeof(layout::Block)));
  int cause = 0;
  // In a cramped folder, the shortest ring still gives exact totals and peaks.
  for (const uint32_t blocks :
       {std::clamp(options.ring_blocks, layout::kMinBlocks, layout::kMaxBlocks), layout::kMinBlocks}) {
    auto file = std::make_unique<File>();
    cause = file->Create(options.folder, uint64_t{blocks} * sizeof(layout::Block));
    if (cause != 0) continue;
    auto state = std::make_unique<State>(std::move(file), blocks);
    layout::Origin& origin = state->header.origin;
    origin.magic = layout::kMagic;
    origin.version = layout::kVersion;
    origin.run_id = state->names.Intern(options.run_id);
    origin.first_cwd = state->names.Intern(FirstFolder());
    origin.loaded_unix = LoadedUnix();
    DescribeProcess(origin, state->names);
    cause = state->file->Reveal();
    if (cause == 0) return std::unique_ptr<Writer>(new Writer(std::move(state)));
  }
  if (error != nullptr) *error = "cannot make a ledger in " + options.folder + ": " + std::strerror(cause);
  return nullptr;
} catch (const std::bad_alloc&) {
  if (error != nullptr) *error = "out of memory";  // Short enough to need none.
  return nullptr;
}

Writer::Writer(std::unique_ptr<State> state) : state_(std::move(state)) {}
Writer::~Writer() = default;

const std::string& Writer::path() const noexcept { return state_->file->path(); }

void Writer::AddNotice(uint32_t missing, std::string_view text) noexcept {
  const Hold hold(state_->catalog_lock);
  layout::Pulse& pulse = state_->pulse;
  const std::pair before(pulse.missing, pulse.notice);
  Publish(pulse.missing, pulse.missing | missing);
  if (const std::string_view old = state_->names.Text(pulse.notice);
      old.find(text) == std::string_view::npos) {
    std::array<char, kMaxTextBytes> joined;
    size_t size = 0;
    for (const std::string_view part : {old, std::string_view(old.empty() ? "" : "\n"), text}) {
      size += part.copy(joined.data() + size, joined.size() - size);
    }
    if (const StringId id = Intern({joined.data(), size})) Publish(pulse.notice, id);
  }
  if (before != std::pair(pulse.missing, pulse.notice)) state_->file->Revise();
}

void Writer::MarkExit(std::optional<int> status) noexcept {
  Publish(state_->pulse.exit_status, status ? *status & 0xff : layout::Pulse::kNoStatus);
  Publish(state_->pulse.exit_time, Now());
  state_->file->Revise();
}

StringId Writer::Intern(std::string_view text) noexcept { return state_->names.Intern(text); }

StringId Writer::InternFactText(std::string_view text) noexcept { return state_->names.InternFactText(text); }

FactsId Writer::InternStack(std::span<const Frame> innermost_first) noexcept {
  return state_->names.InternStack(innermost_first);
}

FactsId Writer::WithFact(FactsId facts, NodeKind kind, StringId text, uint64_t number) noexcept {
  return state_->names.WithFact(facts, kind, text, number);
}

void Writer::SetChip(const Chip& chip) noexcept {
  using Record = layout::ChipRecord;
  const auto flag = [](bool set, uint32_t bit) { return set ? bit : 0; };
  const Record record{.unique_id = chip.unique_id.value_or(0),
                      .number = chip.number,
                      .device = chip.device.value_or(0),
                      .gateway = chip.gateway.value_or(0),
                      .flags = flag(chip.unique_id.has_value(), Record::kHasUniqueId) |
                               flag(chip.device.has_value(), Record::kHasDevice) |
                               flag(chip.gateway.has_value(), Record::kHasGateway) |
                               flag(chip.remote, Record::kRemote) | flag(chip.mock, Record::kMock) |
                               flag(chip.simulated, Record::kSimulated) |
                               flag(chip.logical_id.has_value(), Record::kHasLogicalId),
                      .arch = Intern(chip.arch),
                      .board = Intern(chip.board),
                      .pci_address = Intern(chip.pci_address),
                      .logical_id = chip.logical_id.value_or(0)};
  const Hold hold(state_->catalog_lock);
  auto& chips = state_->chips;
  for (uint32_t i = chips.size(); i-- > 0;) {
    if (chips[i].number != chip.number) continue;
    if (record == chips[i] || record == Record{.number = chip.number}) return;
    break;
  }
  state_->Added(chips.Append(record));
}

GroupId Writer::AddGroup(std::span<const ChipNumber> chips) noexcept {
  const StringId list = state_->names.Intern(chips);
  const Hold hold(state_->catalog_lock);
  return state_->Added(list != 0 || chips.empty() ? state_->groups.Append({.chips = list}) : 0);
}

PoolId Writer::OpenPool(const PoolShape& shape) noexcept {
  const Hold hold(state_->catalog_lock);
  const layout::PoolRecord record{.shape = layout::Pack(shape), .opened = Now()};
  const PoolId id = state_->Added(state_->pools.Append(record));
  if (id != 0) state_->Note(PoolEvent(EventKind::kPoolOpened, id, record.shape));
  return id;
}

void Writer::ResizePool(PoolId id, uint64_t base, std::optional<uint64_t> capacity_per_bank) noexcept {
  const Hold hold(state_->catalog_lock);
  layout::PoolRecord* const pool = state_->pools.Find(id);
  if (pool == nullptr || pool->closed != 0) return;
  pool->shape.base = base;
  pool->shape.capacity_per_bank = capacity_per_bank.value_or(layout::Shape::kUnknown);
  state_->Note(PoolEvent(EventKind::kPoolResized, id, pool->shape));
}

void Writer::SetGivenSize(PoolId id, uint64_t bytes) noexcept {
  if (layout::PoolRecord* const pool = state_->pools.Find(id)) Publish(pool->given, bytes + 1);
}

void Writer::RaiseReach(PoolId id, uint64_t bytes_per_bank) noexcept {
  if (layout::PoolRecord* const pool = state_->pools.Find(id)) Raise(pool->reach, bytes_per_bank);
}

void Writer::SetOpenedAt(PoolId id, FactsId facts) noexcept {
  if (layout::PoolRecord* const pool = state_->pools.Find(id)) Publish(pool->opened_at, facts);
}

void Writer::MarkOverfull(PoolId id) noexcept {
  if (layout::PoolRecord* const pool = state_->pools.Find(id)) Publish(pool->overfull, 1);
}

void WriterState::Empty(PoolId id, EventKind kind) {
  const Hold hold(catalog_lock);
  layout::PoolRecord* const pool = pools.Find(id);
  if (pool == nullptr || pool->closed != 0) return;
  const HoldAll hold_all(shards);
  for (Shard& shard : shards) {
    if (open_windows != 0)
      shard.ForEachBuffer(id, [&](const layout::Slot& slot) { windows.NoteFree(&slot); });
    shard.FreeAll(*pool, id);
  }
  if (open_windows != 0) windows.Follow(id);
  pool->was_cleared = 1;
  if (kind == EventKind::kPoolClosed) {
    Publish(pool->closed, Now());
    RetireShares(id);
  }
  file->Revise();
  shards[0].Note(PoolEvent(kind, id, pool->shape));
}

// A job may open and close its devices thousands of times, and each pool has a tally for each site.
void WriterState::RetireShares(PoolId closed) {
  PoolId retired = std::exchange(recently_closed[closed_count++ % recently_closed.size()], closed);
  if (retired == 0) return;
  const layout::PoolRecord& pool = pools[retired - 1];
  PoolId& highest = highest_closed[static_cast<size_t>(pool.shape.kind) % highest_closed.size()];
  const auto peak = [](const layout::PoolRecord& of) { return of.peak * of.shape.banks; };
  if (highest == 0 || peak(pool) > peak(pools[highest - 1])) std::swap(highest, retired);
  if (retired == 0) return;
  for (Shard& shard : shards) shard.DropTallies(retired);
}

void Writer::ClearPool(PoolId id) noexcept { state_->Empty(id, EventKind::kPoolCleared); }
void Writer::ClosePool(PoolId id) noexcept { state_->Empty(id, EventKind::kPoolClosed); }

[[gnu::hot, gnu::flatten]] Recorded Writer::Allocate(PoolId id, uint64_t address, uint64_t bytes_per_bank,
                                                     uint64_t requested_bytes, FactsId facts) noexcept {
  layout::PoolRecord* const pool = state_->pools.Find(id);
  if (pool == nullptr) [[unlikely]] {
    Add(state_->pulse.losses.buffers, 1);
    return Recorded::kNo;
  }
  Shard& shard = state_->ShardOf(*pool, id, address);
  const Hold hold(shard.lock);
  if (pool->closed != 0) return Recorded::kNo;
  const Recorded recorded = shard.Allocate(*pool, id, address, bytes_per_bank, requested_bytes, facts);
  if (state_->open_windows != 0) [[unlikely]] {
    state_->windows.Follow(id, shard.Find(id, address));
  }
  return recorded;
}

[[gnu::hot, gnu::flatten]] bool Writer::Free(PoolId id, uint64_t address) noexcept {
  layout::PoolRecord* const pool = state_->pools.Find(id);
  if (pool == nullptr) return false;
  Shard& shard = state_->ShardOf(*pool, id, address);
  const Hold hold(shard.lock);
  const bool measured = state_->open_windows != 0;
  if (measured) [[unlikely]] {
    state_->windows.NoteFree(shard.Find(id, address));
  }
  if (shard.Free(*pool, id, address, kFreedByJob)) {
    if (measured) [[unlikely]] {
      state_->windows.Follow(id);
    }
    return true;
  }
  if (pool->was_cleared == 0) Add(state_->pulse.losses.unknown_frees, 1);
  return false;
}

std::optional<Buffer> WriterState::Find(PoolId pool, uint64_t address) {
  const layout::PoolRecord* const record = pools.Find(pool);
  if (record == nullptr) return std::nullopt;
  Shard& shard = ShardOf(*record, pool, address);
  const Hold hold(shard.lock);
  const layout::Slot* const slot = shard.Find(pool, address);
  return slot != nullptr ? std::optional(layout::Unpack(*slot)) : std::nullopt;
}

std::optional<Buffer> Writer::Find(PoolId pool, uint64_t address) noexcept {
  return state_->Find(pool, address);
}

std::vector<Buffer> Writer::Buffers(PoolId pool) {
  std::vector<Buffer> buffers;
  for (Shard& shard : state_->shards) {
    const Hold hold(shard.lock);
    shard.ForEachBuffer(pool, [&](const layout::Slot& slot) { buffers.push_back(layout::Unpack(slot)); });
  }
  return buffers;
}

bool WriterState::Redescribe(PoolId pool, uint64_t address, bool from_the_start, const auto& recall,
                             const auto& change) {
  const layout::PoolRecord* const record = pools.Find(pool);
  if (record == nullptr) return false;
  Shard& shard = ShardOf(*record, pool, address);
  std::unique_lock hold(shard.lock);
  const layout::Slot* slot = shard.Find(pool, address);
  if (slot == nullptr) return false;
  std::optional<FactsId> facts = recall(slot->facts);
  while (!facts) {
    // Names are kept for good, so store new ones only for a live buffer. That may grow the file, which takes
    // too long to hold a shard for; meanwhile the buffer may be described, or freed and its address reused.
    const Buffer meant = layout::Unpack(*slot);
    hold.unlock();
    const FactsId wanted = change(meant.facts);
    hold.lock();
    slot = shard.Find(pool, address);
    if (slot == nullptr || slot->generation != meant.generation) return false;
    if (slot->facts == meant.facts) facts = wanted;
  }
  shard.Describe(*record, pool, address, *facts, from_the_start);
  return true;
}

bool Writer::Describe(PoolId pool, uint64_t address, NodeKind kind, std::string_view text) noexcept {
  Names& names = state_->names;
  const std::optional<StringId> recalled = names.Recall(text);
  return state_->Redescribe(
      pool, address, false,
      [&](FactsId facts) { return recalled ? names.RecallWithFact(facts, kind, *recalled) : std::nullopt; },
      [&](FactsId facts) { return names.WithFact(facts, kind, names.InternFactText(text)); });
}

[[gnu::hot, gnu::noinline]] bool Writer::Correct(PoolId pool, uint64_t address, NodeKind kind,
                                                 uint64_t number, StringId text) noexcept {
  Names& names = state_->names;
  return state_->Redescribe(
      pool, address, true, [&](FactsId facts) { return names.RecallWithFact(facts, kind, text, number); },
      [&](FactsId facts) { return names.WithFact(facts, kind, text, number); });
}

std::optional<std::string_view> Writer::Label(PoolId pool, uint64_t address) noexcept {
  const std::optional<Buffer> buffer = Find(pool, address);
  if (!buffer) return std::nullopt;
  const layout::Node* const label = state_->names.FindFact(buffer->facts, NodeKind::kLabel);
  return state_->names.Text(label != nullptr ? label->text : 0);
}

PoolId Writer::pool_count() const noexcept { return state_->pools.size(); }

std::optional<PoolShape> Writer::Shape(PoolId id) noexcept {
  const Hold hold(state_->catalog_lock);
  const layout::PoolRecord* const pool = state_->pools.Find(id);
  return pool != nullptr ? std::optional(layout::Unpack(pool->shape)) : std::nullopt;
}

uint64_t Writer::Used(PoolId id) const noexcept {
  const layout::PoolRecord* const pool = state_->pools.Find(id);
  return pool != nullptr ? Load(pool->used) : 0;
}

uint64_t Writer::Peak(PoolId id) const noexcept {
  const layout::PoolRecord* const pool = state_->pools.Find(id);
  return pool != nullptr ? Load(pool->peak) : 0;
}

std::optional<int> Writer::OpenWindow() noexcept {
  const HoldAll hold_all(state_->shards);
  return state_->windows.Open(state_->shards, state_->pulse);
}

WindowFigures Writer::ReadWindow(int window) noexcept {
  const HoldAll hold_all(state_->shards);
  return state_->windows.Read(window, state_->shards, state_->pulse);
}

void Writer::CloseWindow(int window) noexcept { state_->windows.Close(window); }

void Writer::RecordFailure(const FailureFigures& figures, std::string_view op, std::string_view text,
                           std::span<const uint64_t> inputs) noexcept {
  const StringId op_id = Intern(op);
  const Hold hold(state_->catalog_lock);
  const HoldAll hold_all(state_->shards);
  const uint32_t id =
      state_->failures.Add(figures, op_id, text, inputs, state_->pools.Find(figures.pool), state_->shards);
  state_->file->Revise();
  state_->shards[0].Note({.bytes = figures.requested_bytes_per_bank,
                          .id = id,
                          .facts = figures.facts,
                          .kind = EventKind::kFailure,
                          .detail = static_cast<uint8_t>(figures.error)});
}

}  // namespace ttmem::ledger
