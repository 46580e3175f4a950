// What `ttmem doctor` looks at. No check opens a device.
#pragma once

#include "model/snapshot.h"

namespace ttmem::doctor {

struct Finding {
  enum class Level : uint8_t {
    kOk,
    kNote,     // Something optional is absent.
    kWarning,  // Something cannot be seen.
    kFailure,  // Jobs cannot be tracked.
  };
  Level level = Level::kOk;
  std::string subject, text, remedy;
};
using Findings = std::vector<Finding>;

void CheckHardware(const Snapshot& snapshot, Findings& findings);
// Whether jobs that have no tracker can be read from outside.
void CheckAllocators(Findings& findings);
void CheckUmd(const Snapshot& snapshot, Findings& findings);
void CheckDaemon(Findings& findings);
void CheckLedgerFolder(Findings& findings);
void CheckTracker(Findings& findings);
// Which of the tracker's hooks the tt-metal of this Python has. Empty for the one that a job would find.
void CheckRuntime(const std::string& python, Findings& findings);

}  // namespace ttmem::doctor
