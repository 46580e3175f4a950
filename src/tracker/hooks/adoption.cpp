// An allocator keeps its lists and its lock to itself. But when it is asked for a kind's statistics, it takes
// the lock and calls that kind's list, which is hooked. There the list is copied, between two of the job's
// events.
#include "tracker/hooks/adoption.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "tracker/guest/process.h"
#include "tracker/hooks/chips.h"
#include "tracker/hooks/devices.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/open_devices.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"

namespace ttmem::tracker {
namespace {

using ledger::PoolKind;

// How a list begins. No function returns these, so they are held against those that do.
struct ListHead {
  const void* table;
  uint64_t capacity, base, minimum, alignment, shrunk;
};

struct Adoptee {
  std::shared_ptr<Group> group;
  PoolKind kind;
  uint32_t banks;
  bool only_copies;  // Its blocks are hybrid mode's copies of a mesh's.
  bool adopted = false;
};
constinit thread_local Adoptee* adoptee = nullptr;

ledger::FactsId FromBefore(ledger::Writer& writer) {
  const ledger::Frame frame{.file = writer.Intern("<before attach>")};
  return writer.InternStack({&frame, 1});
}

bool Agree(const ListHead& head, const Totals& totals, const Blocks& blocks) {
  const uint64_t low = head.base + head.shrunk;
  uint64_t used = 0;
  for (const auto& [begin, end] : blocks) {
    if (begin < low || end < begin || end > low + head.capacity) return false;
    used += end - begin;
  }
  return std::has_single_bit(head.alignment) && head.alignment <= UINT32_MAX &&
         head.capacity == totals.capacity && used == totals.allocated;
}

FreeList& Enter(ledger::Writer& writer, const void* object, const ListHead& head, const Adoptee& asked) {
  const auto lock = LockRegistry();
  FreeList& list = AddFreeList(object);
  list.group = asked.group;
  list.use = FreeList::Use::kAllBanks;
  list.minimum = head.minimum;
  list.shrunk = head.shrunk;
  list.shape = {.kind = asked.kind,
                .banks = asked.banks,
                .alignment = static_cast<uint32_t>(head.alignment),
                .base = head.base,
                .capacity_per_bank = head.capacity + head.shrunk};
  if (asked.kind == PoolKind::kL1) list.group->AddL1List(list);
  list.pool = list.group->OpenPool(writer, list.shape);
  list.writer = &writer;
  if (head.shrunk != 0) writer.ResizePool(list.pool, head.base + head.shrunk, head.capacity);
  return list;
}

void AdoptList(const void* object, Adoptee& asked) {
  ledger::Writer& writer = *Ledger();
  ListHead head{};
  std::memcpy(&head, object, sizeof head);
  Blocks blocks =
      CopyResult(RuntimeDelete(), [&] { return Real<Blocks(const void*)>(Symbol::kListBlocks)(object); });
  const std::optional<Totals> totals = AskTotals(Symbol::kListStatistics, object);
  if (!totals || !Agree(head, *totals, blocks)) return;
  std::ranges::sort(blocks);

  FreeList& list = Enter(writer, object, head, asked);
  const ledger::FactsId facts = FromBefore(writer);
  for (const auto& [begin, end] : blocks) {
    if (asked.only_copies) {
      list.audit.AddStranger(end - begin);
      continue;
    }
    if (writer.Allocate(list.pool, begin, end - begin, 0, facts) == ledger::Recorded::kNo) list.audit.Stop();
    if (asked.kind == PoolKind::kL1) list.lowest.Add(begin);
    if (Watching()) WatchAllocation(list, begin);
  }
  asked.adopted = true;
  if (head.shrunk != 0)
    Doubt(ledger::Uncounted(asked.kind), "the own L1 of sub-devices from before the attach is not counted");
}

bool IsHybrid() {
  const char* const value = std::getenv("TT_METAL_ALLOCATOR_MODE_HYBRID");
  return value != nullptr && *value == '1';
}

void AdoptPools(const void* allocator, const std::shared_ptr<Group>& group) {
  if (!group) return;
  for (const int type : {0, 1, 3, 4}) {
    const PoolKind kind = *KindOf(type);
    Adoptee asked{group, kind, Real<uint32_t(const void*, const int&)>(Symbol::kBanksOfKind)(allocator, type),
                  kind == PoolKind::kL1 && group->type() == Group::Type::kDevice && IsHybrid()};
    const Scoped asking(adoptee, &asked);
    AskTotals(Symbol::kStatisticsOfKind, allocator, &type);
    if (!asked.adopted && asked.banks != 0)
      Doubt(ledger::Uncounted(kind), "a pool from before the attach could not be read, so it is not counted");
  }
}

// A job that has run nothing yet keeps all that can be known of its programs and traces.
uint32_t MissedOn(const OpenMesh& mesh) {
  auto* const programs = Real<size_t(void*)>(Symbol::kCachedPrograms);
  auto* const trace_bytes = Real<uint32_t(const void*)>(Symbol::kTraceBytes);
  return (programs == nullptr || programs(mesh.mesh.get()) != 0 ? ledger::kMissingProgramBuffers : 0U) |
         (trace_bytes == nullptr || trace_bytes(mesh.impl) != 0 ? ledger::kMissingTraces : 0U);
}

}  // namespace

void AdoptOpenDevices() {
  const std::vector<FoundDevice> devices = FindDevices();
  if (devices.empty()) return;  // It has never opened one, so nothing has been missed.
  NoteFromBefore(ledger::kMissingStart | ledger::kMissingKernels | ledger::kMissingUses);
  if (IsHybrid())
    Doubt(ledger::Uncounted(PoolKind::kL1),
          "buffers placed on single cores by the hybrid allocator are not counted");

  std::vector<void*> allocators;
  auto* const environment_of = Real<void*(void*)>(Symbol::kContextEnvironment);
  for (const FoundDevice& each : devices) {
    // A release that has one runtime names none when it makes a device.
    NoteDevice(each.device, environment_of ? environment_of(each.context) : nullptr,
               environment_of ? each.context : nullptr, each.id);
    if (each.allocator == nullptr) continue;
    AdoptPools(allocators.emplace_back(each.allocator), AdoptDevice(each));
  }
  const std::vector<OpenMesh> meshes = FindOpenMeshes(devices);
  for (const OpenMesh& each : meshes) {
    if (each.impl == nullptr) {
      Doubt(ledger::kAllUncounted, "a mesh from before the attach could not be read, so it is not counted");
    } else if (const std::shared_ptr<Group> group = AdoptMesh(each)) {
      NoteFromBefore(MissedOn(each));
      AdoptPools(allocators.emplace_back(each.allocator), group);
    }
  }
  if (MayHoldPersistentL1(allocators))
    Doubt(ledger::Uncounted(PoolKind::kL1), "persistent L1, such as a prefetcher's pipes, is not counted");
}

[[gnu::noinline]] void AdoptIfAsked(const void* list) noexcept {
  if (adoptee != nullptr && !adoptee->adopted) Quietly([&] { AdoptList(list, *adoptee); });
}

}  // namespace ttmem::tracker
