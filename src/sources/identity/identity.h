#pragma once

#include "model/identity.h"

namespace ttmem {

// What /proc tells of a process now. What cannot be read stays empty.
Identity Identify(int32_t pid);

// The user's name, or else the number.
std::string UserName(uint32_t uid);

}  // namespace ttmem
