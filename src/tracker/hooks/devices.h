// The groups of devices and meshes that were opened before the hooks went in.
#pragma once

#include "tracker/hooks/open_devices.h"
#include "tracker/hooks/registry.h"

namespace ttmem::tracker {

// Each is null if the object has a group already, or has no chip on this host.
std::shared_ptr<Group> AdoptDevice(const FoundDevice& found);
std::shared_ptr<Group> AdoptMesh(const OpenMesh& found);

}  // namespace ttmem::tracker
