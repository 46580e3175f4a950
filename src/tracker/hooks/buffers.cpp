// Hooks for pools and buffers. The free lists give the truth; the calls around them add kinds and requests.
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/calls.h"
#include "tracker/hooks/doing.h"
#include "tracker/hooks/failures.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/overfill.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"
#include "tracker/hooks/tensors.h"
#include "tracker/hooks/uses.h"
#include "tracker/runtime_text.h"

namespace ttmem::tracker {

using Holes = std::vector<std::pair<uint64_t, uint64_t>>;

struct ArenaBlock {
  uint64_t id, address, bytes;
};

namespace {

// What this thread's AllocatorImpl::allocate_buffer has been asked for, and what it has tried.
struct Request {
  const void* buffer = nullptr;
  FreeList* list = nullptr;
  uint64_t bytes_per_bank = 0, floor = 0;
  bool refused = false;
  bool placed = false;  // A list has given it a block.
};

constinit thread_local Request* request = nullptr;
constinit thread_local std::vector<FreeList*>* new_lists = nullptr;  // Of the BankManager being constructed.
constinit thread_local bool mirroring = false;  // Hybrid mode is copying a mesh's block into a chip's list.

void Resize(const FreeList& list) {
  list.writer->ResizePool(list.pool, list.shape.base + list.shrunk,
                          *list.shape.capacity_per_bank - list.shrunk);
}

bool IsTracked(const FreeList* list) {
  return list && list->group && list->use == FreeList::Use::kAllBanks &&
         !list->group->closing.load(std::memory_order_relaxed);
}

// The list's pool is in this process's ledger. A forked child that only frees what it inherited makes none.
bool IsOpen(const FreeList* list) {
  return IsTracked(list) && list->writer && list->writer == ledger::Writer::Existing();
}

// Opens the list's pool in this process's ledger if it is not there yet.
[[gnu::cold, gnu::noinline]] bool Open(FreeList* list) noexcept {
  ledger::Writer* writer = IsTracked(list) ? Ledger() : nullptr;
  if (!writer) return false;
  if (list->writer != writer) {
    Quietly([&] {
      const auto lock = LockRegistry();
      list->pool = list->group->OpenPool(*writer, list->shape);
      if (list->writer) list->audit = Audit::OfInheritedList();
      list->lowest.Clear();
      list->writer = writer;
      if (list->shrunk != 0) Resize(*list);
    });
  }
  return list->writer == writer;
}

// The last check of a closing group's list comes with its first call, since only then is the lock held.
[[gnu::cold, gnu::noinline]] void LeaveAlone(FreeList* list) noexcept {
  if (!list || !list->writer || list->writer != ledger::Writer::Existing()) return;
  if (!std::exchange(list->left_alone, true)) list->audit.Check(*list);
}

// For a block that no pool can take.
[[gnu::cold, gnu::noinline]] void DoubtUncounted(FreeList* list) noexcept {
  using Use = FreeList::Use;
  if (!list && Adopting()) return;  // The block will be adopted with its list.
  if (!list || list->use == Use::kUnknown)
    return Doubt(ledger::kAllUncounted,
                 "an allocator was made past our hooks, so its buffers are not counted");
  if (list->use == Use::kHost) return;
  const uint32_t kind = ledger::Uncounted(list->shape.kind);
  if (list->use == Use::kOneCore) {
    Doubt(kind, "buffers placed on single cores by the hybrid allocator are not counted");
  } else if (!list->group || list->group->closed) {
    Doubt(kind, "a device was opened past our hooks, so its buffers are not counted");
  } else if (list->group->closing) {
    list->left_alone = true;
  } else if (Ledger()) {
    Doubt(kind, "a pool could not be entered in the ledger, so its buffers are not counted");
  }
}

uint64_t RequestedBytes(const Request* asked) {
  auto* size = asked ? Real<uint64_t(const void*)>(Symbol::kBufferSize) : nullptr;
  return size ? size(asked->buffer) : 0;
}

[[gnu::cold, gnu::noinline]] void NoteAttempt(FreeList* list, uint64_t bytes, uint64_t floor, bool refused) {
  if (!request || !list) return;
  *request = {request->buffer, list, list->BlockSize(bytes), floor, refused, request->placed};
  if (refused && IsOpen(list)) list->audit.Check(*list);  // The failure will be explained by this pool.
}

// Blocks are placed from one end, so a region could be as small as the farthest that they have reached.
[[gnu::cold, gnu::noinline]] void NoteReach(const FreeList& list, uint64_t address, uint64_t bytes,
                                            bool bottom_up) {
  const uint64_t offset = address - list.shape.base;
  list.writer->RaiseReach(
      list.pool, bottom_up ? offset + list.BlockSize(bytes) : *list.shape.capacity_per_bank - offset);
}

// `asked` is this thread's request: each use of a thread's variable costs a call.
void RecordAllocation(FreeList* list, Request* asked, uint64_t address, uint64_t bytes,
                      bool bottom_up) noexcept {
  if (asked) asked->placed = true;
  if (!IsOpen(list) && !Open(list)) [[unlikely]] {
    return DoubtUncounted(list);
  }
  Doing& now = doing;
  Call& call = Call::OfThisThread();
  const std::optional<TensorFacts> tensor =
      TensorNow(now, asked ? asked->buffer : nullptr, list->group->chips().size());
  const ledger::Role role = RoleNow(now);
  const ledger::FactsId facts = CaptureFacts(
      *list->writer, call.PlaceNow(*list->writer),
      {role, !bottom_up, now.op_mark != 0 ? now.op_mark : now.builder, tensor ? &*tensor : nullptr});
  const ledger::Recorded recorded =
      list->writer->Allocate(list->pool, address, list->BlockSize(bytes), RequestedBytes(asked), facts);
  if (role == ledger::Role::kTensor)
    call.NoteTensor(list->pool, list->shape.kind, address, list->BlockSize(bytes));
  if (list->shape.kind == ledger::PoolKind::kL1) Quietly([&] { list->lowest.Add(address); });
  if (recorded != ledger::Recorded::kYes) [[unlikely]] {
    if (recorded == ledger::Recorded::kNo) return list->audit.Stop();  // The ledger has counted the loss.
    list->audit.Fail(*list);
  }
  list->audit.Step(*list);
  if (list->stand_ins != 0 && role != ledger::Role::kTrace) [[unlikely]] {
    return;  // Its address means nothing.
  }
  if (list->shape.kind >= ledger::PoolKind::kL1Small) [[unlikely]] {
    NoteReach(*list, address, bytes, bottom_up);
  }
  if (Watching()) [[unlikely]] {
    WatchAllocation(*list, address);
  }
}

// The runtime ignores a free of what it does not hold, so only its total can tell whether we missed a block.
[[gnu::cold, gnu::noinline]] void NoteUnknownFree(FreeList& list) noexcept {
  if (list.audit.HasStrangers()) {
    list.audit.RemoveStranger();
  } else {
    list.audit.Check(list);
  }
}

[[gnu::cold, gnu::noinline]] void DoubtFailures(const FreeList* list) noexcept {
  // A thread may have asked just before the hooks went in.
  static constinit thread_local bool excused = false;
  if (CameLate() && !std::exchange(excused, true)) return;
  if (IsTracked(list) && Lacks(Feature::kFailures).empty())
    Doubt(ledger::kMissingFailures, "buffers are asked for past our hooks; not tracked: failures");
}

[[gnu::cold, gnu::noinline]] void RecordThrow(FreeList* list, uint64_t bytes, bool bottom_up, uint64_t floor,
                                              const std::exception& error) {
  // A list that finds room only below the floor throws after it has taken the block.
  if (const auto kept = ParseRuntimeError(error.what()).kept_address)
    RecordAllocation(list, request, *kept, bytes, bottom_up);
  NoteAttempt(list, bytes, floor, true);
}

[[gnu::cold, gnu::noinline]] void RecordRefusal(const Request& asked, const std::exception& error) {
  const bool open = Open(asked.list);
  const std::optional<TensorFacts> tensor =
      TensorNow(doing, asked.buffer, open ? asked.list->group->chips().size() : 1);
  RecordFailure({.error = asked.refused ? ledger::FailureClass::kOutOfMemory : ledger::FailureClass::kOther,
                 .pool = open ? asked.list->pool : 0,
                 .requested_bytes = RequestedBytes(&asked),
                 .requested_bytes_per_bank = asked.bytes_per_bank,
                 .limit = asked.floor},
                ParseRuntimeError(error.what()),
                {.role = RoleNow(doing), .tensor = tensor ? &*tensor : nullptr});
  doing.builder = 0;
}

// Runs a BankManager's constructor, and gives the lists that it makes their kind, banks and chips.
template <typename Construct>
void ConstructBanks(const void* manager, int buffer_type, Construct construct) {
  std::vector<FreeList*> lists;
  {
    const Scoped collecting(new_lists, &lists);
    construct();
  }
  const std::shared_ptr<Group> group = OpeningGroup();
  const std::optional<ledger::PoolKind> kind = KindOf(buffer_type);
  for (FreeList* list : lists) {
    using Use = FreeList::Use;
    list->use = !kind ? Use::kHost : list == lists.front() ? Use::kAllBanks : Use::kOneCore;
    list->shape.kind = kind.value_or(ledger::PoolKind::kDram);
  }
  if (!group || !kind) return;
  if (lists.empty()) {
    Warn(ledger::kMissingBuffers,
         "this tt-metal build calls its allocator past our hooks; not tracked: buffers");
    return;
  }
  lists.front()->group = group;
  lists.front()->shape.banks = Real<uint32_t(const void*)>(Symbol::kBankCount)(manager);
  if (kind == ledger::PoolKind::kL1) {
    Quietly([&] {
      const auto lock = LockRegistry();
      group->AddL1List(*lists.front());
    });
  }
  // Most sub-devices never allocate, and their pools would only blur the capacity of L1.
  if (group->type() != Group::Type::kSubDevices) Open(lists.front());
}

}  // namespace

TTMEM_HOOK(BanksByList, void,
           (void* manager, const int& type, const void* offsets, uint64_t size, uint32_t alignment,
            uint32_t dram_alignment, uint64_t base, bool no_interleaving, const void* dependencies)) {
  ConstructBanks(manager, type, [&] {
    TTMEM_REAL(BanksByList)(manager, type, offsets, size, alignment, dram_alignment, base, no_interleaving,
                            dependencies);
  });
}

TTMEM_HOOK(BanksByList66, void,
           (void* manager, const int& type, const void* offsets, uint64_t size, uint32_t alignment,
            uint64_t base, bool no_interleaving, const void* dependencies)) {
  ConstructBanks(manager, type, [&] {
    TTMEM_REAL(BanksByList66)(manager, type, offsets, size, alignment, base, no_interleaving, dependencies);
  });
}

TTMEM_HOOK(BanksByMap, void,
           (void* manager, const int& type, const void* offsets, uint64_t size, uint64_t floor,
            uint32_t alignment, uint32_t dram_alignment, uint64_t base, bool no_interleaving,
            const void* dependencies)) {
  ConstructBanks(manager, type, [&] {
    TTMEM_REAL(BanksByMap)(manager, type, offsets, size, floor, alignment, dram_alignment, base,
                           no_interleaving, dependencies);
  });
}

TTMEM_HOOK(BanksByMap66, void,
           (void* manager, const int& type, const void* offsets, uint64_t size, uint64_t floor,
            uint32_t alignment, uint64_t base, bool no_interleaving, const void* dependencies)) {
  ConstructBanks(manager, type, [&] {
    TTMEM_REAL(BanksByMap66)(manager, type, offsets, size, floor, alignment, base, no_interleaving,
                             dependencies);
  });
}

TTMEM_HOOK(ListCreate, void,
           (void* object, uint64_t capacity, uint64_t base, uint64_t minimum, uint64_t alignment,
            int policy)) {
  TTMEM_REAL(ListCreate)(object, capacity, base, minimum, alignment, policy);
  if (!Tracking()) return;
  Quietly([&] {
    const auto lock = LockRegistry();
    FreeList& list = AddFreeList(object);
    list.shape = {.alignment = std::max(static_cast<uint32_t>(alignment), 1U),
                  .base = base,
                  .capacity_per_bank = capacity};
    list.minimum = minimum;
    if (new_lists) new_lists->push_back(&list);
  });
}

TTMEM_HOT_HOOK(ListAllocate, std::optional<uint64_t>,
               (void* object, uint64_t bytes, bool bottom_up, uint64_t floor)) {
  FreeList* list = FindFreeList(object);
  Request* const asked = request;
  if (!asked && list) [[unlikely]] {
    DoubtFailures(list);
  }
  try {
    std::optional<uint64_t> address;
    if (!list || list->stand_ins == 0) address = TTMEM_REAL(ListAllocate)(object, bytes, bottom_up, floor);
    if (!address && IsOpen(list) && MayOverfill(*list->group, list->shape.kind)) [[unlikely]] {
      address = MakeUpAddress(*list, bottom_up);
    }
    if (address) {
      RecordAllocation(list, asked, *address, bytes, bottom_up);
    } else {
      NoteAttempt(list, bytes, floor, true);
    }
    return address;
  } catch (const std::exception& error) {
    Quietly([&] { RecordThrow(list, bytes, bottom_up, floor, error); });
    throw;
  }
}

TTMEM_HOOK(ListAllocateAt, std::optional<uint64_t>, (void* object, uint64_t wanted, uint64_t bytes)) {
  const std::optional<uint64_t> address = TTMEM_REAL(ListAllocateAt)(object, wanted, bytes);
  FreeList* list = FindFreeList(object);
  if (address && !mirroring) RecordAllocation(list, request, *address, bytes, true);
  if (address && mirroring && list) list->audit.AddStranger(list->BlockSize(bytes));
  return address;
}

// When other ranges must be avoided, the runtime searches the holes itself, and may give up with no further
// call.
TTMEM_HOOK(ListHoles, Holes, (const void* object, uint64_t bytes)) {
  NoteAttempt(FindFreeList(object), bytes, 0, false);
  return TTMEM_REAL(ListHoles)(object, bytes);
}

TTMEM_HOT_HOOK(ListFree, void, (void* object, uint64_t address)) {
  FreeList* list = FindFreeList(object);
  if (!IsOpen(list)) [[unlikely]] {
    LeaveAlone(list);
    return TTMEM_REAL(ListFree)(object, address);
  }
  Call::OfThisThread().NoteFree(*list->writer, list->pool, address);
  if (RecordingUses() && doing.collecting) [[unlikely]] {
    list->writer->NoteUse(ledger::Access::kCollect, {list->pool, address}, 0);
  }
  if (list->shape.kind == ledger::PoolKind::kL1) list->lowest.Remove(address);
  if (mirroring || !list->writer->Free(list->pool, address)) [[unlikely]] {
    NoteUnknownFree(*list);
  }
  TTMEM_REAL(ListFree)(object, address);
  list->audit.Step(*list);
}

TTMEM_HOOK(ListClear, void, (void* object)) {
  FreeList* list = FindFreeList(object);
  if (IsOpen(list)) {
    list->audit.Check(*list);
  } else {
    LeaveAlone(list);
  }
  TTMEM_REAL(ListClear)(object);
  if (!list) return;
  list->audit.RemoveAllStrangers();
  list->lowest.Clear();
  const bool grew = std::exchange(list->shrunk, 0) != 0;
  if (!IsOpen(list)) return;
  list->writer->ClearPool(list->pool);
  if (grew) Resize(*list);
}

// The runtime shrinks a list from the bottom only, to make room for sub-devices.
TTMEM_HOOK(ListShrink, void, (void* object, uint64_t bytes, bool bottom_up)) {
  TTMEM_REAL(ListShrink)(object, bytes, bottom_up);
  FreeList* list = FindFreeList(object);
  if (!list || bytes == 0) return;
  list->shrunk += bytes;
  if (IsOpen(list)) Resize(*list);
}

TTMEM_HOOK(ListReset, void, (void* object)) {
  TTMEM_REAL(ListReset)(object);
  FreeList* list = FindFreeList(object);
  if (list && std::exchange(list->shrunk, 0) != 0 && IsOpen(list)) Resize(*list);
}

TTMEM_HOOK(MirrorAllocate, void, (void* manager, uint32_t list, uint64_t address, uint64_t bytes)) {
  const Scoped mirror(mirroring, true);
  TTMEM_REAL(MirrorAllocate)(manager, list, address, bytes);
}

TTMEM_HOOK(MirrorFree, void, (void* manager, uint32_t list, uint64_t address)) {
  const Scoped mirror(mirroring, true);
  TTMEM_REAL(MirrorFree)(manager, list, address);
}

// Its blocks lie on any set of cores, outside the free lists, so no pool of lockstep banks can hold them.
TTMEM_HOOK(ArenaAllocate, ArenaBlock, (void* arena, const void* cores, uint64_t bytes, uint64_t alignment)) {
  const ArenaBlock block = TTMEM_REAL(ArenaAllocate)(arena, cores, bytes, alignment);
  Doubt(ledger::Uncounted(ledger::PoolKind::kL1),
        "persistent L1, such as a prefetcher's pipes, is not counted");
  return block;
}

TTMEM_HOT_HOOK(AllocateBuffer, uint64_t, (void* allocator, void* buffer)) {
  Request asked{buffer};
  const Scoped asking(request, &asked);
  try {
    const uint64_t address = TTMEM_REAL(AllocateBuffer)(allocator, buffer);
    if (!asked.placed) [[unlikely]] {
      Doubt(ledger::kAllUncounted, "buffers are placed past our hooks, so they are not counted");
    }
    return address;
  } catch (const std::exception& error) {
    Quietly([&] { RecordRefusal(asked, error); });
    throw;
  }
}

}  // namespace ttmem::tracker
