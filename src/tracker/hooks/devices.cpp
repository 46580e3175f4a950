// Hooks for the life of devices and meshes: they say which chips the pools made within them belong to.
#include "tracker/hooks/devices.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "tracker/guest/process.h"
#include "tracker/guest/sites.h"
#include "tracker/hooks/calls.h"
#include "tracker/hooks/chips.h"
#include "tracker/hooks/corruptible.h"
#include "tracker/hooks/failures.h"
#include "tracker/hooks/hazards.h"
#include "tracker/hooks/late.h"
#include "tracker/hooks/registry.h"
#include "tracker/hooks/runtime.h"
#include "tracker/hooks/uses.h"

namespace ttmem::tracker {

struct Span {  // Passed as std::span is.
  const void* data;
  size_t size;
};

namespace {

struct Devices {
  std::unordered_map<const void*, std::shared_ptr<Group>> groups;  // The open ones.
  std::vector<std::shared_ptr<Group>> meshes;                      // Likewise, oldest first.
};

// Never destroyed: the runtime closes its devices while the process exits.
Devices& State() {
  static auto* const state = new Devices;
  return *state;
}

// Needs the lock.
void CloseGroup(const std::shared_ptr<Group>& group) {
  if (!group) return;
  group->Close();
  std::erase_if(State().groups, [&](const auto& entry) { return entry.second == group; });
  std::erase(State().meshes, group);
}

// The scope in which an object makes its pools. If it is left by an exception, they are closed again.
class Opening {
 public:
  // `make` returns the group, under the lock. It is not called if the object is open, or being opened.
  template <typename Make>
  Opening(const void* object, const void* alias, Make make) noexcept : outer_(current) {
    current = this;
    AwaitAdoption();
    if (!Tracking()) return;
    Quietly([&] {
      ledger::Writer* const writer = Ledger();
      const ledger::FactsId facts = writer ? CaptureFacts(*writer) : 0;
      const auto lock = LockRegistry();
      group_ = FindGroup(object);
      if (group_) return;
      group_ = make();
      if (!group_) return;
      group_->opened_at = facts;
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
    AwaitAdoption();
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

std::shared_ptr<Group> MakeDeviceGroup(const void* device, std::optional<Group::Regions> regions) {
  const std::optional<ledger::Chip> chip = ChipOfDevice(device);
  if (!chip) return nullptr;
  DoubtMeshesOn(chip->number);
  const auto group = std::make_shared<Group>(Group::Type::kDevice, std::vector{*chip});
  group->regions = regions;
  return group;
}

struct Members {
  std::vector<int> ids;
  std::vector<const void*> devices;
};

// Asks for a mesh's chips, and puts in the hooks that only the users of a mesh need.
Members PrepareForMesh(void* impl) noexcept {
  Members members;
  if (!Tracking()) return members;
  Quietly([&] {
    members.ids =
        CopyResult(RuntimeDelete(), [&] { return Real<std::vector<int>(void*)>(Symbol::kMeshChips)(impl); });
    if (auto* list = Real<std::vector<const void*>(void*)>(Symbol::kMeshDevices))
      members.devices = CopyResult(RuntimeDelete(), [&] { return list(impl); });
  });
  ReadErrorsAsTheyAreMade();
  HearOfCorruptibleBuffers();
  HearOfCalls();
  HearOfUses();
  return members;
}

std::shared_ptr<Group> MakeMeshGroup(const Members& members) {
  const auto& [ids, devices] = members;
  if (ids.empty()) return nullptr;  // Its chips are all on other hosts.
  std::vector<ledger::Chip> chips;
  for (size_t i = 0; i < ids.size(); ++i) {
    const std::optional<ledger::Chip> chip =
        devices.size() == ids.size() ? ChipOfDevice(devices[i]) : std::nullopt;
    chips.push_back(chip ? *chip : LatestChip(ids[i]));
  }
  const auto mesh = std::make_shared<Group>(Group::Type::kMesh, std::move(chips));
  // The sizes that the mesh's own opening is passed may be garbage, since the runtime ignores them.
  if (const auto device = devices.empty() ? nullptr : FindGroup(devices.front()))
    mesh->regions = device->regions;
  State().meshes.push_back(mesh);
  WatchMesh(mesh);
  return mesh;
}

void NoteNewDevice(const void* device, const void* environment, void* context, int id) {
  AwaitAdoption();
  if (!Tracking()) return;
  {
    const auto lock = LockRegistry();
    CloseGroup(
        FindGroup(device));  // That of an earlier Device at this address, if it was destroyed with no close.
  }
  NoteDevice(device, environment, context, id);
}

// The group is known by each of these objects.
template <typename Make>
std::shared_ptr<Group> Adopt(std::initializer_list<const void*> objects, Make make) {
  const auto lock = LockRegistry();
  std::shared_ptr<Group> group = FindGroup(*objects.begin()) ? nullptr : make();
  for (const void* object : objects) {
    if (group && object != nullptr) State().groups[object] = group;
  }
  return group;
}

// A close that began before the hooks went in is seen only by what it destroys.
void Destroy(void (*destroy)(void*), void* object) {
  if (!CameLate()) return destroy(object);
  Closing closing(object);
  destroy(object);
  closing.Succeed();
}

}  // namespace

std::shared_ptr<Group> AdoptDevice(const FoundDevice& found) {
  return Adopt({found.device, found.allocator}, [&] { return MakeDeviceGroup(found.device, std::nullopt); });
}

std::shared_ptr<Group> AdoptMesh(const OpenMesh& found) {
  const Members members = PrepareForMesh(found.impl);
  return Adopt({found.impl, found.mesh.get(), found.managers}, [&] { return MakeMeshGroup(members); });
}

std::shared_ptr<Group> FindGroup(const void* object) {
  const auto found = State().groups.find(object);
  return found == State().groups.end() ? nullptr : found->second;
}

bool IsChipOpen(ledger::ChipNumber chip) {
  return std::ranges::any_of(State().groups, [&](const auto& entry) {
    return std::ranges::count(entry.second->numbers(), chip) > 0;
  });
}

std::shared_ptr<Group> LatestMesh() { return State().meshes.empty() ? nullptr : State().meshes.back(); }

std::shared_ptr<Group> OpeningGroup() noexcept {
  return Opening::current ? Opening::current->group() : nullptr;
}

TTMEM_HOOK(DeviceCreate, void,
           (void* device, void* environment, void* context, int id, uint8_t queues, size_t l1_small,
            size_t trace, Span remap, bool minimal, uint32_t worker_core, uint32_t reader_core,
            size_t worker_l1)) {
  NoteNewDevice(device, environment, context, id);
  Opening opening(device, device, [&] { return MakeDeviceGroup(device, Group::Regions{l1_small, trace}); });
  TTMEM_REAL(DeviceCreate)(device, environment, context, id, queues, l1_small, trace, remap, minimal,
                           worker_core, reader_core, worker_l1);
  opening.Succeed();
}

TTMEM_HOOK(DeviceCreate66, void,
           (void* device, int id, uint8_t queues, size_t l1_small, size_t trace, Span remap, bool minimal,
            uint32_t worker_core, uint32_t reader_core, size_t worker_l1)) {
  NoteNewDevice(device, nullptr, nullptr, id);
  Opening opening(device, device, [&] { return MakeDeviceGroup(device, Group::Regions{l1_small, trace}); });
  TTMEM_REAL(DeviceCreate66)(device, id, queues, l1_small, trace, remap, minimal, worker_core, reader_core,
                             worker_l1);
  opening.Succeed();
}

TTMEM_HOOK(DeviceOpen, bool,
           (void* device, uint8_t queues, size_t l1_small, size_t trace, size_t worker_l1, Span remap,
            bool minimal)) {
  Opening opening(device, device, [&] { return MakeDeviceGroup(device, Group::Regions{l1_small, trace}); });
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
  const Members members = PrepareForMesh(impl);
  Opening opening(impl, mesh, [&] { return MakeMeshGroup(members); });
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
  Opening opening(manager, manager, [&] {
    const std::shared_ptr<Group> parent = FindGroup(device);
    return parent ? std::make_shared<Group>(Group::Type::kSubDevices, parent->chips(), parent) : nullptr;
  });
  TTMEM_REAL(SubDevicesCreate)(manager, sub_devices, local_l1, device);
  opening.Succeed();
}

TTMEM_HOOK(SubDevicesDestroy, void, (void* manager)) {
  Closing closing(manager);
  TTMEM_REAL(SubDevicesDestroy)(manager);
  closing.Succeed();
}

TTMEM_HOOK(ManagersDestroy, void, (void* managers)) { Destroy(TTMEM_REAL(ManagersDestroy), managers); }
TTMEM_HOOK(AllocatorDestroy, void, (void* allocator)) { Destroy(TTMEM_REAL(AllocatorDestroy), allocator); }
TTMEM_HOOK(AllocatorBaseDestroy, void, (void* allocator)) {
  Destroy(TTMEM_REAL(AllocatorBaseDestroy), allocator);
}

}  // namespace ttmem::tracker
