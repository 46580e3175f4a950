#include "sources/allocator/layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/numbers.h"
#include "sources/allocator/cluster.h"
#include "sources/allocator/free_list.h"

namespace ttmem::allocator {
namespace {

// Slots in the vtables of IDevice.
constexpr size_t kIdSlot = 3, kIsInitializedSlot = 6;
// MeshDevice, which shares itself, and the count of owners in its control block.
constexpr size_t kMeshSelf = 8, kMeshControl = 0x10, kMeshImpl = 0x18, kOwners = 8;
// SubDeviceManagerTracker and SubDeviceManager.
constexpr size_t kActiveManager = 0x40, kDefaultManager = 0x48, kManagersMesh = 0x50;
// AllocatorImpl has a BankManager for each kind, side by side. Each begins with its BufferType and its map of
// banks.
constexpr size_t kBankMap = 8;
constexpr std::array<int32_t, kKinds.size()> kBufferTypes = {0, 1, 3, 4};

// How far a field that moves is looked for.
constexpr size_t kLargestDevice = 0x400, kLargestMesh = 0x400, kLargestView = 0x280, kLargestManager = 0x100;
constexpr size_t kLargestAllocator = 0x80, kLargestBankManager = 0x800, kDevicesMeshBefore = 0x140;
constexpr size_t kMostDevices = 256, kMostMeshes = 256, kMostPlaces = 4096, kMostBanks = 4096;
constexpr size_t kMostSubDevices = 16, kSharedPointer = 2 * kWord;

using Pools = std::array<Layout::Pool, kKinds.size()>;

class LayoutReader {
 public:
  LayoutReader(View& view, Module& module, Witnesses& witnesses)
      : view_(view), module_(module), witnesses_(witnesses) {}

  Layout Read(std::span<const Route> routes, std::span<const Address> hints) {
    std::set<Address> devices;
    for (const Route& route : routes) {
      for (const Address device : DevicesAlong(route, view_, module_, witnesses_)) devices.insert(device);
    }
    if (devices.size() > kMostDevices) throw Unreadable(Problem::kNotUnderstood);
    for (const Address device : devices) AddDevice(device);
    std::ranges::stable_sort(layout_.devices, {}, &Layout::Device::id);

    for (const Layout::Device& device : layout_.devices) FindLatestMesh(device.address);
    for (const Address hint : hints) Meet(hint);
    size_t next = 0;
    while (next < layout_.meshes.size()) MeetFamily(ImplOf(layout_.meshes[next++]));  // Which adds to them.
    std::ranges::sort(layout_.meshes, {},
                      [&](Address mesh) { return std::pair(view_.IntAt(IdOf(mesh)), mesh); });
    for (const Address mesh : layout_.meshes) AddMesh(mesh);
    for (uint32_t device = 0; device < layout_.devices.size(); ++device) AddOwnPools(device);
    return std::move(layout_);
  }

 private:
  void AddDevice(Address device) {
    const Word vtable = view_.At(device);
    if (!device_id_) {
      device_id_ = module_.FieldOf(view_, vtable, kIdSlot);
      device_open_ = module_.FieldOf(view_, vtable, kIsInitializedSlot);
    }
    witnesses_.Add(view_, device, device_open_ / kWord + 1);
    const uint8_t open = view_.ByteAt(device + device_open_);
    if (open > 1) throw Unreadable(Problem::kNotUnderstood);
    if (open == 0) return;
    layout_.devices.push_back(
        {device, view_.IntAt(device + *device_id_), {device + kWord, (*device_id_ - kWord) / kWord * kWord}});
  }

  // 0 unless a live MeshDevice lies there. Dead ones stay in the heap long after a close.
  Address ImplOf(Address mesh) {
    if (!module_.Is(view_, mesh, Class::kMesh) || view_.At(mesh + kMeshSelf) != mesh) return 0;
    const Address control = view_.Follow(mesh + kMeshControl), impl = view_.Follow(mesh + kMeshImpl);
    return control != 0 && view_.IntAt(control + kOwners) > 0 && module_.Is(view_, impl, Class::kMeshImpl)
               ? impl
               : 0;
  }

  Address IdOf(Address mesh) {
    const Address impl = ImplOf(mesh);
    if (!mesh_id_) mesh_id_ = module_.FieldOf(view_, view_.At(impl), kIdSlot);
    return impl + *mesh_id_;
  }

  bool Meet(Address mesh) {
    if (ImplOf(mesh) == 0) return false;
    if (std::ranges::count(layout_.meshes, mesh) > 0) return true;
    if (layout_.meshes.size() == kMostMeshes) throw Unreadable(Problem::kNotUnderstood);
    layout_.meshes.push_back(mesh);
    return true;
  }

  void FindLatestMesh(Address device) {
    for (size_t offset = kWord; offset < kDevicesMeshBefore; offset += kWord) {
      const Address mesh = view_.Follow(device + offset);
      if (view_.At(device + offset + kWord) != view_.At(mesh + kMeshControl) || !Meet(mesh)) continue;
      device_mesh_ = offset;
      return;
    }
  }

  // Its parent, and its vector of submeshes.
  void MeetFamily(Address impl) {
    for (Address slot = impl + kWord; slot < impl + kLargestMesh; slot += kWord) {
      Meet(view_.Follow(slot));
      const Extent items = view_.VectorAt(slot, kSharedPointer, kMostPlaces).value_or(Extent());
      for (Address item = items.begin; item < items.end(); item += kSharedPointer) Meet(view_.Follow(item));
    }
  }

  // 0 for a mesh that has no pools: one that is not yet open, is closed, or only holds unit meshes together.
  Address TrackerOf(Address mesh) {
    const Address impl = ImplOf(mesh);
    for (size_t offset = kWord; offset < kLargestMesh; offset += kWord) {
      const Address tracker = view_.Follow(impl + offset);
      if (tracker == 0 || view_.At(tracker) != mesh) continue;
      const Address manager = view_.Follow(tracker + kDefaultManager);
      if (manager == 0 || view_.At(manager + kManagersMesh) != mesh ||
          (mesh_tracker_ && offset != mesh_tracker_))
        continue;
      mesh_tracker_ = offset;
      return tracker;
    }
    return 0;
  }

  void AddMesh(Address mesh) {
    // Only a mesh that has a tracker shows where it lies.
    for (size_t other = 0; !mesh_tracker_ && other < layout_.meshes.size(); ++other)
      TrackerOf(layout_.meshes[other]);
    // From its id to its tracker, which takes in its view and its submeshes.
    const Address impl = ImplOf(mesh), from = IdOf(mesh) / kWord * kWord;
    const Address slot = impl + mesh_tracker_.value_or(kLargestMesh);
    if (slot < from) throw Unreadable(Problem::kNotUnderstood);
    witnesses_.Add(view_, from, (slot - from) / kWord + 1);
    if (!mesh_tracker_ || view_.At(slot) == 0) return;
    const Address tracker = TrackerOf(mesh);
    if (tracker == 0) throw Unreadable(Problem::kNotUnderstood);
    witnesses_.Add(view_, tracker + kActiveManager, 2);

    const std::vector<uint32_t> devices = DevicesOf(mesh);
    for (const uint32_t device : devices) layout_.devices[device].known = true;
    const Address manager = view_.Follow(tracker + kDefaultManager);
    for (size_t offset = kManagersMesh + kWord; offset < kLargestManager; offset += kWord) {
      const std::optional<Extent> one = view_.VectorAt(manager + offset, kWord, 1);
      const std::optional<Pools> pools =
          one && one->size > 0 ? PoolsOf(view_.Follow(one->begin)) : std::nullopt;
      if (!pools) continue;
      for (const Layout::Pool& pool : *pools) AddPool(pool, devices);
      if (const Address active = view_.Follow(tracker + kActiveManager); active != manager)
        AddSubDevices(active + offset, devices);
      ++group_;
      return;
    }
    throw Unreadable(Problem::kNotUnderstood);
  }

  // Only the manager that is loaded can have buffers, and only in L1.
  void AddSubDevices(Address allocators, const std::vector<uint32_t>& devices) {
    const std::optional<Extent> items = view_.VectorAt(allocators, kWord, kMostSubDevices);
    if (!items) throw Unreadable(Problem::kNotUnderstood);
    for (Address item = items->begin; item < items->end(); item += kWord) {
      if (view_.At(item) == 0) continue;
      const std::optional<Pools> pools = PoolsOf(view_.Follow(item));
      if (!pools) throw Unreadable(Problem::kNotUnderstood);
      ++group_;
      AddPool((*pools)[static_cast<size_t>(Kind::kL1)], devices);
    }
  }

  // The view has a variant for each place in the mesh: a Device, or a chip of another host.
  std::vector<uint32_t> DevicesOf(Address mesh) {
    constexpr uint8_t kLocal = 1;
    const Address places = view_.Follow(view_.Follow(RoundUp(IdOf(mesh) + sizeof(int32_t), kWord)));
    for (Address slot = places; places != 0 && slot < places + kLargestView; slot += kWord) {
      const Extent items = view_.VectorAt(slot, 2 * kWord, kMostPlaces).value_or(Extent());
      std::set<uint32_t> devices;
      Address item = items.begin;
      for (; item < items.end() && view_.ByteAt(item + kWord) <= kLocal; item += 2 * kWord) {
        if (view_.ByteAt(item + kWord) != kLocal) continue;
        const auto device = std::ranges::find(layout_.devices, view_.At(item), &Layout::Device::address);
        if (device == layout_.devices.end() || !devices.insert(device - layout_.devices.begin()).second)
          break;
      }
      if (item == items.end() && !devices.empty()) return {devices.begin(), devices.end()};
    }
    throw Unreadable(Problem::kNotUnderstood);
  }

  std::optional<Pools> PoolsOf(Address allocator) {
    if (allocator == 0) return std::nullopt;
    if (allocator_managers_) return PoolsFrom(allocator + *allocator_managers_);
    for (size_t offset = 0; offset < kLargestAllocator; offset += kWord) {
      if (std::optional<Pools> pools = PoolsFrom(allocator + offset)) {
        allocator_managers_ = offset;
        return pools;
      }
    }
    return std::nullopt;
  }

  std::optional<Pools> PoolsFrom(Address managers) {
    Pools pools;
    for (size_t kind = 0; kind < pools.size(); ++kind) {
      const Address manager = view_.Follow(managers + kind * kWord);
      if (manager == 0 || view_.IntAt(manager) != kBufferTypes[kind] ||
          !IsLoadFactor(view_.At(manager + kBankMap + kMapLoadFactor)))
        return std::nullopt;
      const Word banks = view_.At(manager + kBankMap + kMapCount);
      const Address list = FirstListOf(manager);
      if (list == 0 || banks > kMostBanks || (banks == 0 && kKinds[kind] != Kind::kL1Small))
        return std::nullopt;
      pools[kind] = {kKinds[kind], 0, static_cast<uint32_t>(banks), {}, list, view_.At(list)};
    }
    return pools;
  }

  // Its lists are a pointer and a count. The first is for all banks, and any others for single cores.
  Address FirstListOf(Address manager) {
    for (size_t offset = manager_lists_.value_or(kBankMap + kMapSize); offset < kLargestBankManager;
         offset += kWord) {
      const int32_t count = view_.IntAt(manager + offset + kWord);
      const Address lists =
          count > 0 && count <= static_cast<int32_t>(kMostBanks) ? view_.Follow(manager + offset) : 0;
      if (const Address list = lists != 0 ? view_.Follow(lists) : 0;
          module_.Is(view_, list, Class::kFreeList)) {
        manager_lists_ = offset;
        layout_.hybrid = layout_.hybrid || count > 1;
        return list;
      }
      if (manager_lists_) break;
    }
    return 0;
  }

  void AddPool(Layout::Pool pool, std::vector<uint32_t> devices) {
    if (std::ranges::count(layout_.pools, pool.list, &Layout::Pool::list) > 0)
      throw Unreadable(Problem::kNotUnderstood);
    pool.group = group_;
    pool.devices = std::move(devices);
    layout_.pools.push_back(std::move(pool));
  }

  std::optional<Pools> OwnPoolsOf(Layout::Device& device) {
    for (size_t offset = device_allocator_.value_or(kDevicesMeshBefore); offset < kLargestDevice;
         offset += kWord) {
      const Address allocator = view_.Follow(device.address + offset);
      if (std::optional<Pools> pools = PoolsOf(allocator)) {
        device_allocator_ = offset;
        device.mock = module_.Is(view_, allocator, Class::kMockAllocator);
        witnesses_.Add(view_, device.address + offset);
        return pools;
      }
      if (device_allocator_) break;
    }
    return std::nullopt;
  }

  // Under a mesh they stay empty, or mirror the mesh's in hybrid mode, so they are read only once they are
  // used.
  void AddOwnPools(uint32_t place) {
    Layout::Device& device = layout_.devices[place];
    const std::optional<Pools> pools = OwnPoolsOf(device);
    if (!pools) throw Unreadable(Problem::kNotUnderstood);
    const auto is_used = [&](const Layout::Pool& pool) {
      const Address ends = pool.list + FreeList::kVectors;
      witnesses_.Add(view_, ends + kWord);
      return view_.At(ends + kWord) - view_.At(ends) > kWord;
    };
    const bool used = !(device.known && layout_.hybrid) && std::ranges::any_of(*pools, is_used);
    const bool under_mesh = device.known;
    // With no mesh in sight, one may be on its way or have been missed.
    if (device_mesh_) {
      witnesses_.Add(view_, device.address + *device_mesh_);
      device.known = under_mesh || view_.At(device.address + *device_mesh_) == 0;
    } else if (!under_mesh) {
      witnesses_.Add(view_, device.address, kDevicesMeshBefore / kWord);
      device.known = used && !layout_.hybrid;
    }
    if (under_mesh ? !used : !device.known) return;
    for (const Layout::Pool& pool : *pools) AddPool(pool, {place});
    ++group_;
  }

  View& view_;
  Module& module_;
  Witnesses& witnesses_;
  Layout layout_;
  uint32_t group_ = 0;
  // The offsets that have been found so far.
  std::optional<size_t> device_id_, device_mesh_, device_allocator_, mesh_id_, mesh_tracker_;
  std::optional<size_t> allocator_managers_, manager_lists_;
  size_t device_open_ = 0;
};

}  // namespace

Layout ReadLayout(View& view, Module& module, std::span<const Route> routes, std::span<const Address> hints,
                  Witnesses& witnesses) {
  return LayoutReader(view, module, witnesses).Read(routes, hints);
}

}  // namespace ttmem::allocator
