// UMD's cluster descriptor: the YAML from which the runtime makes its mock chips.
#pragma once

#include <string>

#include "mock/boards.h"

namespace ttmem::mock {

std::string WriteDescriptor(const Cluster& cluster);

// The text of a user's file. Throws an Error that names the fault, where the job would die with a backtrace.
std::string ReadDescriptor(const std::string& path);

}  // namespace ttmem::mock
