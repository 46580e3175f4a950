#include "tracker/hooks/registry.h"

#include <pthread.h>

#include "tracker/guest/process.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/libraries.h"
#include "tracker/hooks/runtime.h"

namespace ttmem::tracker {
namespace {

constinit std::mutex registry_mutex;
constinit std::atomic<bool> runtime_checked{false};

// The destructor of a list is not exported, so records are never removed; a later list at the same address
// takes over the record. That is also what lets readers go without a lock.
struct Node {
  const void* object;
  Node* next;
  FreeList list;
};
constinit std::array<std::atomic<Node*>, 1024> buckets{};

std::atomic<Node*>& Bucket(const void* object) { return buckets[HashOf(object) % buckets.size()]; }

uint32_t MissingFlag(Feature feature) {
  switch (feature) {
    case Feature::kBuffers:
      return ledger::kMissingBuffers | ledger::kMissingProgramBuffers | ledger::kMissingKernels |
             ledger::kMissingFailures | ledger::kMissingTraces | ledger::kMissingLaunches;
    case Feature::kDevices:  // Meshes, which ttnn always uses, are still exact.
    case Feature::kRoles:    // Of the rest, each buffer says that it is unknown.
    case Feature::kOps:
    case Feature::kShapes:
    case Feature::kTensorTypes:
    case Feature::kPlacements:
    case Feature::kInputs:
    case Feature::kLateStart:
      return 0;
    case Feature::kLaunches:
    case Feature::kProgramBuffers:
      return ledger::kMissingLaunches | ledger::kMissingProgramBuffers;
    case Feature::kUses:
      return ledger::kMissingUses;
    case Feature::kTraces:
      return ledger::kMissingTraces;
    case Feature::kChips:
      return ledger::kMissingChipIdentity;
    case Feature::kFailures:
      return ledger::kMissingFailures;
    case Feature::kKernels:
      return ledger::kMissingKernels;
    case Feature::kRequestedSizes:
      return ledger::kMissingRequestedBytes;
  }
  return 0;
}

void WarnOfMissingHooks() {
  std::string roles, purposes;
  uint32_t missing = 0;
  for (const FeatureInfo& info : kFeatures) {
    const std::string_view role = info.expected ? Lacks(info.feature) : "";
    if (role.empty()) continue;
    roles.append(roles.empty() ? "" : ", ").append(role);
    purposes.append(purposes.empty() ? "" : ", ").append(info.purpose);
    missing |= MissingFlag(info.feature);
    if (info.feature == Feature::kBuffers) break;  // Nothing else is tracked without them.
  }
  if (!roles.empty()) Warn(missing, "this tt-metal release lacks " + roles + "; not tracked: " + purposes);
}

[[gnu::cold, gnu::noinline]] bool CheckRuntime() noexcept {
  runtime_checked = true;
  if (!GetSettings().enabled) {
    NoteSwitchedOff();
    return false;
  }
  Quietly(WarnOfMissingHooks);
  return Lacks(Feature::kBuffers).empty();
}

// A release that shares no hook with those we know never calls us, so only its end can show it.
[[gnu::destructor]] void WarnOfForeignRuntime() {
  if (runtime_checked.load() || !LoadedRuntimeIsForeign()) return;
  Warn(MissingFlag(Feature::kBuffers),
       "this tt-metal release has none of the known hooks; nothing was tracked");
  if (ledger::Writer* writer = ledger::Writer::Existing()) writer->MarkExit();
}

}  // namespace

std::unique_lock<std::mutex> LockRegistry() {
  [[maybe_unused]] static const int registered = pthread_atfork(
      [] { registry_mutex.lock(); }, [] { registry_mutex.unlock(); }, [] { registry_mutex.unlock(); });
  return std::unique_lock(registry_mutex);
}

bool Tracking() noexcept {
  static const bool tracking = CheckRuntime();
  return tracking;
}

std::optional<ledger::PoolKind> KindOf(int buffer_type) {
  switch (buffer_type) {
    case 0:
      return ledger::PoolKind::kDram;
    case 1:
      return ledger::PoolKind::kL1;
    case 3:
      return ledger::PoolKind::kL1Small;
    case 4:
      return ledger::PoolKind::kTrace;
    default:
      return std::nullopt;  // Host memory.
  }
}

Group::Group(Type type, std::vector<ledger::Chip> chips, std::shared_ptr<Group> parent)
    : type_(type), chips_(std::move(chips)), parent_(std::move(parent)) {
  for (const ledger::Chip& chip : chips_) numbers_.push_back(chip.number);
}

ledger::GroupId Group::Id(ledger::Writer& writer) {
  if (writer_ == &writer) return id_;
  if (writer_ != nullptr) opened_at = 0;
  writer_ = &writer;
  pools_.clear();
  kernels_.clear();
  for (const ledger::Chip& chip : chips_) writer.SetChip(chip);
  return id_ = writer.AddGroup(numbers_);
}

ledger::PoolId Group::OpenPool(ledger::Writer& writer, ledger::PoolShape shape) {
  shape.group = Id(writer);
  const ledger::PoolId pool = pools_.emplace_back(shape.kind, writer.OpenPool(shape)).second;
  writer.SetOpenedAt(pool, opened_at);
  if (regions && shape.kind == ledger::PoolKind::kL1Small) writer.SetGivenSize(pool, regions->l1_small);
  if (regions && shape.kind == ledger::PoolKind::kTrace) writer.SetGivenSize(pool, regions->trace);
  return pool;
}

ledger::PoolId Group::Pool(const ledger::Writer& writer, ledger::PoolKind kind) const {
  for (const auto& [its_kind, pool] : pools_) {
    if (its_kind == kind && writer_ == &writer) return pool;
  }
  return 0;
}

uint32_t Group::KindsHeld() const {
  uint32_t kinds = 0;
  for (const auto& [kind, pool] : pools_) {
    if (writer_ == ledger::Writer::Existing() && writer_->Used(pool) != 0) kinds |= ledger::Uncounted(kind);
  }
  return kinds;
}

void Group::Close() {
  closing = true;
  closed = true;
  ForgetPrograms(*this);
  if (type_ == Type::kMesh) ForgetMesh(*this);
  if (writer_ && writer_ == ledger::Writer::Existing()) {
    for (const ledger::KernelId kernel : kernels_) writer_->UnloadKernel(kernel);
    for (const auto& [kind, pool] : pools_) writer_->ClosePool(pool);
  }
  kernels_.clear();
  pools_.clear();
}

void Group::AddL1List(const FreeList& list) {
  Group& whole = parent_ ? *parent_ : *this;
  std::erase_if(whole.l1_lists_, [&](const FreeList* other) {
    return other == &list || !other->group || other->group->closed || &other->group->mesh() != &whole;
  });
  whole.l1_lists_.push_back(&list);
}

// A sub-device's own L1 lies at the bottom of its cores. The runtime has let the program run, so a buffer
// there that is below its end is on other cores.
ledger::Ceiling Group::CeilingAbove(uint64_t program_end) const {
  ledger::Ceiling ceiling;
  for (const FreeList* list : l1_lists_) {
    const uint64_t lowest = list->lowest.Get();
    if (lowest == LowestAddress::kNone || list->writer != writer_ || !list->group || list->group->closed)
      continue;
    if (list->group.get() != this && lowest < program_end) continue;
    if (ceiling.pool == 0 || lowest < ceiling.address) ceiling = {list->pool, lowest};
  }
  return ceiling;
}

FreeList* FindFreeList(const void* object) noexcept {
  for (Node* node = Bucket(object).load(std::memory_order_acquire); node; node = node->next) {
    if (node->object == object) return &node->list;
  }
  return nullptr;
}

FreeList& AddFreeList(const void* object) {
  if (FreeList* list = FindFreeList(object)) return *list = {.object = object};
  std::atomic<Node*>& bucket = Bucket(object);
  auto* node = new Node{object, bucket.load(std::memory_order_relaxed), {.object = object}};
  bucket.store(node, std::memory_order_release);  // FindFreeList() acquires it.
  return node->list;
}

}  // namespace ttmem::tracker
