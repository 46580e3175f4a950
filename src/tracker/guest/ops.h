#pragma once

#include <string_view>

namespace ttmem::tracker {

// The device operation that this thread is in, by its native stack. Empty if it is in none.
[[gnu::cold, gnu::noinline]] std::string_view RunningOp();

}  // namespace ttmem::tracker
