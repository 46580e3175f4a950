// Asks the runtime what it has open. Another thread may be in a close, but the destructors of allocators and
// of sub-device managers must wait. The runtime clears its pointer to each before it runs that.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace ttmem::tracker {

struct FoundDevice {
  void* device;
  int id;
  void* context;
  void* allocator;  // Null if it is closed. It is kept then, and may be opened again.
};

// Those of every runtime in the process. It starts no runtime, and touches no chip.
std::vector<FoundDevice> FindDevices();

// The cluster descriptor, in a release that has one runtime and no function which returns it. The runtime
// must have this chip.
void* FindDescriptor(int id);

struct OpenMesh {
  std::shared_ptr<void> mesh;  // A MeshDevice.
  void* impl;                  // Its MeshDeviceImpl; null if that was not found.
  void* managers;              // What keeps its sub-device managers, and so its allocator.
  void* allocator;
};

// The meshes and submeshes on these devices, parents first.
std::vector<OpenMesh> FindOpenMeshes(const std::vector<FoundDevice>& devices);

// Whether any of these allocators may hold persistent L1, which lies outside its lists.
bool MayHoldPersistentL1(const std::vector<void*>& allocators);

using Blocks = std::vector<std::pair<uint64_t, uint64_t>>;  // Where each begins and ends.

}  // namespace ttmem::tracker
