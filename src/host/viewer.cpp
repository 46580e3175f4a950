#include "host/viewer.h"

#include <unistd.h>

#include "base/text.h"

namespace ttmem {

Viewer Viewer::ThisUser() { return {.uid = geteuid(), .sees_all = geteuid() == 0}; }

void Viewer::RequireKnown() const {
  if (uid || sees_all) return;
  throw Refusal(Refusal::Why::kAnonymous, "over TCP, buffers, stacks and failures need the daemon's token");
}

void Viewer::Require(const Identity& owner) const {
  RequireKnown();
  if (MaySee(owner)) return;
  throw Refusal(Refusal::Why::kDenied,
                "permission denied: that job belongs to " + Printable(owner.user) +
                    "; its details are for its owner, root and the daemon's access.admin_group");
}

Identity Viewer::Shown(Identity identity) const {
  if (!MaySee(identity)) identity.command = identity.program;
  return identity;
}

Snapshot Viewer::Shown(Snapshot snapshot) const {
  for (Process& process : snapshot.processes) process.identity = Shown(std::move(process.identity));
  for (Gpu& gpu : snapshot.gpus) {
    for (GpuProcess& process : gpu.processes) process.identity = Shown(std::move(process.identity));
  }
  return snapshot;
}

}  // namespace ttmem
