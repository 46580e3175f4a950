// Whether this process may read the memory of others, and what to do if it may not.
#pragma once

#include <optional>
#include <string>

namespace ttmem::allocator {

enum class Reach : uint8_t { kNobody, kOwnUser, kEverybody };

struct Rights {
  Reach reach = Reach::kEverybody;
  std::string obstacle;  // "cause; remedy", unless it reaches everybody.
};
Rights OwnRights();

// Whether $TTMEM_READ_ALLOCATORS leaves the reading on.
bool IsSwitchedOn();

}  // namespace ttmem::allocator
