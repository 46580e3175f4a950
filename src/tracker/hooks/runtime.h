// Finds the real functions behind the hooks.
#pragma once

#include <atomic>
#include <cstdint>

#include "tracker/symbols.h"

namespace ttmem::tracker {

namespace internal {
extern std::array<std::atomic<void*>, kSymbols.size()> real_functions;
[[gnu::cold, gnu::noinline]] void* Resolve(Symbol symbol) noexcept;
}  // namespace internal

// tt-metal's own definition of a symbol, or null if this release has none. Never null in the symbol's own
// hook, since the dynamic linker would not have started a job that calls a function that nothing defines.
template <typename Function>
Function* Real(Symbol symbol) noexcept {
  void* found = internal::real_functions[static_cast<size_t>(symbol)].load(std::memory_order_relaxed);
  return reinterpret_cast<Function*>(found ? found : internal::Resolve(symbol));
}

// Whether it lies in this copy of the tracker.
bool IsOurs(void* address) noexcept;

// The operator delete that tt-metal calls; null if it cannot be found. A job may replace it, but not ours.
using Delete = void(void*);
Delete* RuntimeDelete() noexcept;

// Copies the string or vector that a call of the runtime returns, and gives its memory back with `release`.
template <typename Call>
auto CopyResult(Delete* release, Call call) {
  using Container = decltype(call());
  union Kept {  // From its destructor.
    Container result;
    ~Kept() {}  // NOLINT(modernize-use-equals-default): the default would be deleted.
  } kept{call()};
  Container copy = kept.result;
  void* const data = static_cast<void*>(kept.result.data());
  const bool inside = reinterpret_cast<uintptr_t>(data) - reinterpret_cast<uintptr_t>(&kept) < sizeof kept;
  if (release && !inside) release(data);
  return copy;
}

// What the loaded runtime lacks of a feature's needs. Empty if nothing.
[[gnu::cold, gnu::noinline]] std::string_view Lacks(Feature feature) noexcept;

// Whether it lacks nothing. The first call looks symbols up.
template <Feature kFeature>
bool Has() noexcept {
  static const bool has = Lacks(kFeature).empty();
  return has;
}

}  // namespace ttmem::tracker

// Defines the replacement of one of the symbols in symbols.h. In its body, TTMEM_REAL(name) is tt-metal's.
#define TTMEM_HOOK(name, Result, parameters)                                                     \
  __attribute__((visibility("default"))) Result Hook##name parameters __asm__(TTMEM_SYM_##name); \
  Result Hook##name parameters
// For the few that run at each op. The op has pushed them out of the caches, so each line of code that they
// touch is a miss: they lie together, with all that they call inlined but for what is marked noinline.
#define TTMEM_HOT_HOOK(...) [[gnu::hot, gnu::flatten]] TTMEM_HOOK(__VA_ARGS__)
#define TTMEM_REAL(name) ::ttmem::tracker::Real<decltype(Hook##name)>(::ttmem::tracker::Symbol::k##name)
