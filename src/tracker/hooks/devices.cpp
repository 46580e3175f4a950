// Hooks for the life of devices and meshes: they say which chips the pools made within them belong to.
#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"
#include "tracker/runtime_text.h"

namespace ttmem::tracker {

struct Span {  // Passed as std::span is.
  const void* data;
  size_t size;
};

namespace {

struct Devices {
  std::unordered_map<const void*, std::shared_ptr<Group>> groups;  // The open ones.
  std::unordered_map<const void*, int> chip_of_device;             // A closed Device can be opened again.
  const void* descriptor = nullptr;                                // The one that `chips` came from.
  std::map<ledger::ChipNumber, ledger::Chip> chips;
};

// Never destroyed: the runtime closes its devices while the process exits.
Devices& State() {
  static auto* const state = new Devices;
  return *state;
}

// Simulated chips are as unreal as mock ones.
bool IsMock() {
  for (const char* name : {"TT_METAL_MOCK_CLUSTER_DESC_PATH", "TT_METAL_SIMULATOR"}) {
    if (const char* value = std::getenv(name); value && *value) return true;
  }
  auto* registered = Real<bool()>(Symbol::kMockMode);
  return registered && registered();
}

// Asks the descriptor that the runtime already holds, so no device is touched.
void LearnChips(void* descriptor) {
  if (!Lacks(Feature::kChips).empty()) return;
  auto* gateway = Real<int(void*, int)>(Symbol::kGateway);
  Delete* const release = RuntimeDelete();
  const auto lock = LockRegistry();
  Devices& state = State();
  // With all closed, the runtime may have built another descriptor at the same address.
  if (!descriptor || (descriptor == state.descriptor && !state.groups.empty())) return;
  state.descriptor = descriptor;
  state.chips = ParseDescriptor(
      CopyResult(release, [&] { return Real<std::string(void*)>(Symbol::kDescriptorText)(descriptor); }));
  for (const auto& [id, unique_id] :
       Real<const std::unordered_map<int, uint64_t>&(void*)>(Symbol::kUniqueIds)(descriptor)) {
    state.chips[id].unique_id = unique_id;
  }
  for (auto& [id, chip] : state.chips) {
    if (chip.remote && gateway) chip.gateway = gateway(descriptor, static_cast<int>(id));
  }
}

// Needs the lock.
std::shared_ptr<Group> MakeGroup(Group::Type type, const std::vector<int>& ids, bool mock) {
  if (ids.empty()) return nullptr;  // A mesh whose chips are all on other hosts.
  std::vector<ledger::Chip> chips;
  for (const int id : ids) {
    ledger::Chip& chip = chips.emplace_back(State().chips[id]);
    chip.number = id;
    chip.mock = mock;
  }
  return std::make_shared<Group>(type, std::move(chips));
}

// Needs the lock.
void CloseGroup(const std::shared_ptr<Group>& group) {
  if (!group) return;
  group->Close();
  std::erase_if(State().groups, [&](const auto& entry) { return entry.second == group; });
}

// The scope in which an object makes its pools. If it is left by an exception, they are closed again.
class Opening {
 public:
  // `make(mock)` returns the group, under the lock. It is not called if the object is open, or being opened.
  template <typename Make>
  Opening(const void* object, const void* alias, Make make) noexcept : outer_(current) {
    current = this;
    if (!Tracking()) return;
    Quietly([&] {
      const bool mock = IsMock();
      const auto lock = LockRegistry();
      group_ = FindGroup(object);
      if (group_) return;
      group_ = make(mock);
      if (!group_) return;
      abandoned_ = true;
      State().groups[object] = State().groups[alias] = group_;
    });
  }
  Opening(const Opening&) = delete;
  ~Opening() {
    current = outer_;
    if (!abandoned_) return;
    const auto lock = LockRegistry();
    CloseGroup(group_);
  }

  void Succeed() { abandoned_ = false; }
  const std::shared_ptr<Group>& group() const { return group_; }

  static inline constinit thread_local Opening* current = nullptr;

 private:
  Opening* outer_;
  std::shared_ptr<Group> group_;
  bool abandoned_ = false;
};

// The scope of a close. One that the runtime refuses, by an exception, leaves the group open.
class Closing {
 public:
  explicit Closing(const void* object) noexcept {
    if (!Tracking()) return;
    const auto lock = LockRegistry();
    group_ = FindGroup(object);
    if (group_) group_->closing = true;
  }
  Closing(const Closing&) = delete;
  ~Closing() {
    if (group_) group_->closing = group_->closed.load();
  }

  void Succeed() {
    if (!group_) return;
    const auto lock = LockRegistry();
    CloseGroup(std::exchange(group_, nullptr));
  }

 private:
  std::shared_ptr<Group> group_;
};

// No buffer outlives its chip's close, so a mesh that has any when the chip opens has closed unseen.
void DoubtMeshesOn(ledger::ChipNumber chip) {
  for (const auto& [object, group] : State().groups) {
    if (group->type() != Group::Type::kMesh || std::ranges::count(group->numbers(), chip) == 0) continue;
    if (const uint32_t kinds = group->KindsHeld())
      Doubt(kinds, "a mesh was closed past our hooks, so its buffers are still counted");
  }
}

std::shared_ptr<Group> MakeDeviceGroup(const void* device, bool mock) {
  const auto found = State().chip_of_device.find(device);
  if (found == State().chip_of_device.end()) return nullptr;
  DoubtMeshesOn(found->second);
  return MakeGroup(Group::Type::kDevice, {found->second}, mock);
}

void NoteDevice(const void* device, void* context, int id) {
  if (!Tracking()) return;
  auto* cluster_of = Real<void*(void*)>(Symbol::kContextCluster);
  auto* descriptor_of = Real<void*(void*)>(Symbol::kDescriptor);
  if (context && cluster_of && descriptor_of)
    Quietly([&] { LearnChips(descriptor_of(cluster_of(context))); });
  Quietly([&] {
    const auto lock = LockRegistry();
    // That of an earlier Device at this address, if it was destroyed with no close.
    CloseGroup(FindGroup(device));
    State().chip_of_device[device] = id;
  });
}

}  // namespace

std::shared_ptr<Group> FindGroup(const void* object) {
  const auto found = State().groups.find(object);
  return found == State().groups.end() ? nullptr : found->second;
}

std::shared_ptr<Group> OpeningGroup() noexcept {
  return Opening::current ? Opening::current->group() : nullptr;
}

TTMEM_HOOK(DeviceCreate, void,
           (void* device, void* environment, void* context, int id, uint8_t queues, size_t l1_small,
            size_t trace, Span remap, bool minimal, uint32_t worker_core, uint32_t reader_core,
            size_t worker_l1)) {
  NoteDevice(device, context, id);
  Opening opening(device, device, [&](bool mock) { return MakeDeviceGroup(device, mock); });
  TTMEM_REAL(DeviceCreate)(device, environment, context, id, queues, l1_small, trace, remap, minimal,
                           worker_core, reader_core, worker_l1);
  opening.Succeed();
}

TTMEM_HOOK(DeviceCreate66, void,
           (void* device, int id, uint8_t queues, size_t l1_small, size_t trace, Span remap, bool minimal,
            uint32_t worker_core, uint32_t reader_core, size_t worker_l1)) {
  NoteDevice(device, nullptr, id);
  Opening opening(device, device, [&](bool mock) { return MakeDeviceGroup(device, mock); });
  TTMEM_REAL(DeviceCreate66)(device, id, queues, l1_small, trace, remap, minimal, worker_core, reader_core,
                             worker_l1);
  opening.Succeed();
}

// Where there is no call that returns the descriptor, this shows it as the cluster is built.
TTMEM_HOOK(ClusterType, uint64_t, (const void* options, void* descriptor)) {
  const uint64_t type = TTMEM_REAL(ClusterType)(options, descriptor);
  if (Tracking() && !Real<void()>(Symbol::kDescriptor)) Quietly([&] { LearnChips(descriptor); });
  return type;
}

TTMEM_HOOK(DeviceOpen, bool,
           (void* device, uint8_t queues, size_t l1_small, size_t trace, size_t worker_l1, Span remap,
            bool minimal)) {
  Opening opening(device, device, [&](bool mock) { return MakeDeviceGroup(device, mock); });
  const bool result = TTMEM_REAL(DeviceOpen)(device, queues, l1_small, trace, worker_l1, remap, minimal);
  opening.Succeed();
  return result;
}

TTMEM_HOOK(DeviceClose, bool, (void* device)) {
  Closing closing(device);
  const bool result = TTMEM_REAL(DeviceClose)(device);
  closing.Succeed();
  return result;
}

TTMEM_HOOK(MeshOpen, bool,
           (void* impl, void* mesh, uint8_t queues, size_t l1_small, size_t trace, size_t worker_l1,
            Span remap, bool minimal)) {
  std::vector<int> ids;
  const auto list_chips = [&] { return Real<std::vector<int>(void*)>(Symbol::kMeshChips)(impl); };
  if (Tracking()) Quietly([&] { ids = CopyResult(RuntimeDelete(), list_chips); });
  Opening opening(impl, mesh, [&](bool mock) { return MakeGroup(Group::Type::kMesh, ids, mock); });
  const bool result = TTMEM_REAL(MeshOpen)(impl, mesh, queues, l1_small, trace, worker_l1, remap, minimal);
  opening.Succeed();
  return result;
}

TTMEM_HOOK(MeshClose, bool, (void* impl, void* mesh)) {
  Closing closing(impl);
  const bool result = TTMEM_REAL(MeshClose)(impl, mesh);
  closing.Succeed();
  return result;
}

TTMEM_HOOK(SubDevicesCreate, void, (void* manager, Span sub_devices, uint64_t local_l1, void* device)) {
  Opening opening(manager, manager, [&](bool) {
    const std::shared_ptr<Group> parent = FindGroup(device);
    return parent ? std::make_shared<Group>(Group::Type::kSubDevices, parent->chips()) : nullptr;
  });
  TTMEM_REAL(SubDevicesCreate)(manager, sub_devices, local_l1, device);
  opening.Succeed();
}

TTMEM_HOOK(SubDevicesDestroy, void, (void* manager)) {
  Closing closing(manager);
  TTMEM_REAL(SubDevicesDestroy)(manager);
  closing.Succeed();
}

}  // namespace ttmem::tracker
