// Reads tensors' specifications, and hooks the changes of their topology.
#include "tracker/hooks/tensors.h"

#include "tracker/guest/process.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/scoped.h"

namespace ttmem::tracker {
namespace {

using ledger::Placement;

// tt-metal's SmallVector, with room for eight items in itself.
template <typename Item>
struct SmallVector {
  bool IsInline() const { return items == room.data() && capacity == room.size() && size <= capacity; }

  const Item* items;
  uint32_t size, capacity;
  std::array<Item, 8> room;
};

struct Shape {
  SmallVector<uint32_t> sizes;
  size_t rank;
};

// From 0.78. Before, only the first member lies here.
struct Spec {
  Shape shape;
  std::array<std::byte, sizeof(void*)> layout;  // Only the runtime looks into it.
  Shape padded_shape;
};

struct MeshAxis {
  int32_t tensor_axis;
  uint8_t sharded;  // The index of a variant.
};

struct Topology {
  Shape mesh_shape;
  SmallVector<size_t> strides;
  SmallVector<MeshAxis> placements;
};

// Those of the runtime point into themselves, which no other layout would mimic. A long shape lies on the
// heap instead, and is trusted if a short one has been seen.
bool IsKnown(const Shape& shape, std::atomic<bool>& seen) {
  if (seen.load(std::memory_order_relaxed)) return true;
  if (shape.sizes.IsInline()) seen = true;
  return seen;
}

template <typename Result>
Result Ask(Symbol symbol, const void* object) {
  return Real<Result(const void*)>(symbol)(object);
}

std::span<const uint32_t> SizesOf(const Shape& shape) {
  return Ask<std::span<const uint32_t>>(Symbol::kShapeView, &shape);
}

Placement PlacementOf(const Topology* topology) {
  if (topology == nullptr || !topology->mesh_shape.sizes.IsInline() || !topology->placements.IsInline())
    return Placement::kUnknown;
  Placement placement = Placement::kReplicated;
  for (const MeshAxis& axis : std::span(topology->placements.items, topology->placements.size)) {
    if (axis.sharded > 1) return Placement::kUnknown;
    if (axis.sharded == 1) placement = Placement::kSharded;
  }
  return placement;
}

[[gnu::noinline]] void Replace(const void* tensor, Placement placement) {
  const void* const buffer =
      Ask<const void*>(Symbol::kBackingBuffer, Ask<const void*>(Symbol::kMeshBufferOfTensor, tensor));
  const std::optional<ledger::PoolKind> kind =
      KindOf(Ask<int>(Symbol::kBufferType, Ask<const void*>(Symbol::kConfigOfMeshTensor, tensor)));
  ledger::Writer* const writer = ledger::Writer::Existing();
  if (buffer == nullptr || !kind || writer == nullptr) return;  // It is a view, or has been freed.
  const void* const mesh = Ask<const void*>(Symbol::kMeshOfTensor, tensor);
  const auto address = Ask<uint32_t>(Symbol::kBufferAddress, buffer);
  auto lock = LockRegistry();
  const std::shared_ptr<Group> group = FindGroup(mesh);
  if (!group || group->chips().size() == 1) return;
  const ledger::PoolId pool = group->Pool(*writer, *kind);
  lock.unlock();
  writer->Correct(pool, address, ledger::NodeKind::kPlacement, static_cast<uint64_t>(placement));
}

// ttnn::Tensor was in tt::tt_metal up to 0.75. The table has each of its old spellings after the new one.
template <typename Result>
Result AskTensor(Symbol symbol, const void* tensor) {
  static const int old = Real<void()>(Symbol::kStorageType) == nullptr ? 1 : 0;
  return Ask<Result>(static_cast<Symbol>(static_cast<int>(symbol) + old), tensor);
}

std::optional<TensorFacts> Read(const Spec* spec, const void* buffer) {
  static std::atomic<bool> seen_shape, seen_padded_shape;
  if (spec == nullptr || !Has<Feature::kShapes>() || !IsKnown(spec->shape, seen_shape)) return std::nullopt;
  TensorFacts tensor{.shape = SizesOf(spec->shape)};
  if (auto* const cores = Real<std::optional<uint32_t>(const void*)>(Symbol::kBufferCores); cores && buffer)
    tensor.traits.cores = cores(buffer).value_or(0);
  if (Has<Feature::kTensorTypes>() && IsKnown(spec->padded_shape, seen_padded_shape)) {
    tensor.padded_shape = SizesOf(spec->padded_shape);
    tensor.traits.dtype = Ask<int>(Symbol::kDataType, &spec->layout) + 1;
    tensor.traits.layout = Ask<int>(Symbol::kPageLayout, &spec->layout) + 1;
    tensor.traits.memory_layout =
        Ask<int>(Symbol::kMemoryLayout, Ask<const void*>(Symbol::kMemoryConfig, &spec->layout)) + 1;
  }
  return tensor;
}

}  // namespace

std::optional<TensorFacts> TensorNow(const Doing& now, const void* buffer, size_t chips) noexcept try {
  std::optional<TensorFacts> tensor = Read(static_cast<const Spec*>(now.spec), buffer);
  if (tensor && chips > 1 && Has<Feature::kPlacements>())
    tensor->placement = PlacementOf(static_cast<const Topology*>(now.topology));
  return tensor;
} catch (...) {
  return std::nullopt;
}

bool IsAllocated(const void* tensor) {
  return Has<Feature::kInputs>() && AskTensor<bool>(Symbol::kIsAllocated, tensor);
}

std::optional<Storage> StorageOf(const void* tensor) noexcept try {
  constexpr int kOnDevice = 1;
  if (!Has<Feature::kInputs>() || AskTensor<int>(Symbol::kStorageType, tensor) != kOnDevice)
    return std::nullopt;
  const void* const buffer = AskTensor<const void*>(Symbol::kBufferOfTensor, tensor);
  if (buffer == nullptr) return std::nullopt;
  return Storage{buffer, Ask<uint32_t>(Symbol::kBufferAddress, buffer),
                 Ask<bool>(Symbol::kIsDram, AskTensor<const void*>(Symbol::kConfigOfTensor, tensor))};
} catch (...) {
  return std::nullopt;
}

const void* MeshOf(const void* tensor) noexcept try {
  return AskTensor<const void*>(Symbol::kDeviceOfTensor, tensor);
} catch (...) {
  return nullptr;
}

std::optional<TensorFacts> TensorOf(const void* tensor, const void* buffer) {
  return Read(AskTensor<const Spec*>(Symbol::kSpecOfTensor, tensor), buffer);
}

TTMEM_HOT_HOOK(AllocateOnMesh, InPlace, (void* mesh, void* spec, const void* topology)) {
  const Scoped placing(doing.topology, topology);
  return TTMEM_REAL(AllocateOnMesh)(mesh, spec, topology);
}

// An op learns from its inputs how its outputs are spread, once they have been allocated.
TTMEM_HOT_HOOK(SetTopology, void, (void* tensor, const void* topology)) {
  const Placement placement = PlacementOf(static_cast<const Topology*>(topology));
  if (placement != Placement::kUnknown && Has<Feature::kPlacements>() && Has<Feature::kInputs>()) {
    Quietly([&] {
      if (PlacementOf(Ask<const Topology*>(Symbol::kTopology, tensor)) != placement)
        Replace(tensor, placement);
    });
  }
  TTMEM_REAL(SetTopology)(tensor, topology);
}

}  // namespace ttmem::tracker
