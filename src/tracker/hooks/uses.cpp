#include "tracker/hooks/uses.h"

#include <algorithm>
#include <utility>

#include "ledger/write/guest.h"
#include "tracker/guest/process.h"
#include "tracker/guest/python_script.h"
#include "tracker/hooks/calls.h"
#include "tracker/hooks/libraries.h"
#include "tracker/hooks/runtime.h"

namespace ttmem::tracker {
namespace {

using ledger::Access;

struct Waiting {
  static constexpr uint32_t kRoom = 16;
  struct Tensor {
    const void* mesh;
    uint64_t address;
    bool in_dram;
    bool operator==(const Tensor&) const = default;
  };

  uint32_t count = 0;
  std::array<Tensor, kRoom> tensors{};
  std::array<ledger::Operand, kRoom> taken{};
};
constinit thread_local Waiting waiting;

void NoteCopy(Access access, const void* mesh_buffer) noexcept {
  if (!RecordingUses()) return;
  Quietly([&] {
    const void* const buffer = Real<const void*(const void*)>(Symbol::kReferenceBuffer)(mesh_buffer);
    NoteUse(access, Real<const void*(const void*)>(Symbol::kMeshOfBuffer)(mesh_buffer),
            Real<uint32_t(const void*)>(Symbol::kBufferAddress)(buffer));
  });
}

void NoteUseOf(Access access, const void* tensor) noexcept {
  Quietly([&] {
    if (const std::optional<Storage> storage = IsAllocated(tensor) ? StorageOf(tensor) : std::nullopt)
      NoteUse(access, MeshOf(tensor), storage->address);
  });
}

// Python can give a kernel an address only once the bindings have asked the tensor for its buffer.
template <Symbol kSymbol>
const void* Expose(const void* tensor) {
  NoteUseOf(Access::kExpose, tensor);
  return Real<const void*(const void*)>(kSymbol)(tensor);
}

// The job's own deallocations are no uses.
template <Symbol kSymbol>
void DeallocateForTheJob(void* tensor, bool force) {
  Real<void(void*, bool)>(kSymbol)(tensor, force);
}

bool RedirectBindings(Symbol symbol, auto* replacement) {
  return RedirectImportOfBindings(kSymbols[static_cast<size_t>(symbol)].mangled,
                                  reinterpret_cast<void*>(replacement));
}

template <Symbol kBuffer, Symbol kStore, Symbol kFree>
bool RedirectBindings() {
  return RedirectBindings(kBuffer, Expose<kBuffer>) && RedirectBindings(kStore, Expose<kStore>) &&
         RedirectBindings(kFree, DeallocateForTheJob<kFree>);
}

bool Start() {
  using enum Symbol;
  static constexpr PythonScript kHearOfCollections{
      "import gc; gc.callbacks.append(lambda phase, _, note=note: note(phase))",
      [](std::string_view phase, uint64_t) { doing.collecting = phase == "start"; }};
  const ledger::Discreet discreet;
  // Before ttnn 0.72 the bindings take a tensor's address out of its whole storage, which cannot be seen.
  constexpr std::string_view kWholeStorage = "_ZNK2tt8tt_metal6Tensor7storageEv";
  if (!GetSettings().uses || !Has<Feature::kInputs>() || !Has<Feature::kUses>() ||
      BindingsImport(kWholeStorage) || !RedirectBindings<kBufferOfTensor, kStoreOfTensor, kDeallocate>() ||
      !RedirectBindings<kBufferOfTensor75, kStoreOfTensor75, kDeallocate75>())
    return false;
  RunSoon(kHearOfCollections);
  return true;
}

}  // namespace

void HearOfUses() noexcept {
  static std::atomic<bool> asked;
  if (!asked.exchange(true)) internal::recording_uses = Start();
  if (ledger::Writer* const writer = Ledger(); writer && !RecordingUses())
    writer->AddNotice(ledger::kMissingUses, "");
}

// Not every release tells a buffer's kind, so it counts for each pool of the mesh that has that address.
void NoteUse(Access access, const void* mesh, uint64_t address) noexcept {
  using enum ledger::PoolKind;
  ledger::Writer* const writer = ledger::Writer::Existing();
  if (writer == nullptr) return;
  const ledger::FactsId facts = CaptureFacts(*writer, Call::OfThisThread().PlaceNow(*writer), {});
  const auto lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(mesh);
  if (!group) return;
  bool found = false;
  for (const ledger::PoolKind kind : {kDram, kL1, kL1Small}) {
    const ledger::PoolId pool = group->Pool(*writer, kind);
    if (!writer->Find(pool, address)) continue;
    writer->NoteUse(access, {pool, address}, facts);
    found = true;
  }
  // It lies within a buffer, or in a sub-device's pool.
  if (!found && access != Access::kFromHost)
    writer->NoteUse(access, {group->Pool(*writer, kL1), address}, facts);
}

void NoteOperand(const void* tensor, const Storage& storage) noexcept {
  Waiting& now = waiting;
  const Waiting::Tensor operand{MeshOf(tensor), storage.address, storage.in_dram};
  if (std::count(now.tensors.begin(), now.tensors.begin() + now.count, operand) > 0) return;
  if (now.count == Waiting::kRoom) FinishOperands(/*were_used=*/true);
  now.tensors[now.count++] = operand;
}

std::span<const ledger::Operand> TakeOperands(const void* mesh, const TensorPools& pools) noexcept {
  Waiting& now = waiting;
  uint32_t taken = 0;
  for (const Waiting::Tensor& tensor : std::span(now.tensors.data(), std::exchange(now.count, 0))) {
    if (tensor.mesh != mesh) {
      now.tensors[now.count++] = tensor;
    } else {
      const ledger::PoolId in_l1 = tensor.address >= pools.l1_small_base ? pools.l1_small : pools.l1;
      now.taken[taken++] = {tensor.in_dram ? pools.dram : in_l1, tensor.address};
    }
  }
  return {now.taken.data(), taken};
}

void FinishOperands(bool were_used) noexcept {
  Waiting& now = waiting;
  for (const Waiting::Tensor& tensor : std::span(now.tensors.data(), std::exchange(now.count, 0))) {
    if (were_used) NoteUse(Access::kInput, tensor.mesh, tensor.address);
  }
}

// `reallocate` frees its input before it launches anything, and gives no other sign of having read it.
#define TTMEM_HOOK_DEALLOCATE(name)                                   \
  TTMEM_HOOK(name, void, (void* tensor, bool force)) {                \
    if (!force && RecordingUses()) NoteUseOf(Access::kInput, tensor); \
    TTMEM_REAL(name)(tensor, force);                                  \
  }
TTMEM_HOOK_DEALLOCATE(Deallocate)
TTMEM_HOOK_DEALLOCATE(Deallocate75)

// A shared_ptr begins with its pointer, and a vector that is passed by value is passed by its address.
TTMEM_HOOK(ReadShards, void,
           (void* queue, const void* shards, const void* const& buffer, bool blocking, void* pins)) {
  NoteCopy(Access::kToHost, buffer);
  TTMEM_REAL(ReadShards)(queue, shards, buffer, blocking, pins);
}

TTMEM_HOOK(ReadShards66, void, (void* queue, const void* shards, const void* const& buffer, bool blocking)) {
  NoteCopy(Access::kToHost, buffer);
  TTMEM_REAL(ReadShards66)(queue, shards, buffer, blocking);
}

TTMEM_HOOK(WriteShards, void,
           (void* queue, void* buffer, const void* shards, bool blocking, const void* cores)) {
  NoteCopy(Access::kFromHost, buffer);
  TTMEM_REAL(WriteShards)(queue, buffer, shards, blocking, cores);
}

TTMEM_HOOK(WriteShards66, void, (void* queue, const void* const& buffer, const void* shards, bool blocking)) {
  NoteCopy(Access::kFromHost, buffer);
  TTMEM_REAL(WriteShards66)(queue, buffer, shards, blocking);
}

}  // namespace ttmem::tracker
