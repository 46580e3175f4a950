#pragma once

#include "model/identity.h"

namespace ttmem {

// What /proc tells of a process now. What cannot be read stays empty. All of it is of one process, even if
// the pid passes to another meanwhile.
Identity Identify(int32_t pid);

// A process's pid in its own namespace; none if that is ours, or if it is gone.
std::optional<int32_t> NamespacePid(int32_t pid);

// When a process began, in clock ticks since boot; none if it is gone. With the pid it names one process for
// good, so keep it beside whatever is remembered by pid.
std::optional<uint64_t> StartTicks(int32_t pid);

// The user's name, or else the number.
std::string UserName(uint32_t uid);

// The same as Identify(), from a process's folder and the folder in which the kubelet keeps each pod's logs.
Identity IdentifyFrom(const std::string& process_folder, const std::string& pod_logs_folder);

}  // namespace ttmem
