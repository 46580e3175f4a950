// What the tracker reads and changes in the dynamic sections of tt-metal's libraries.
#pragma once

#include <span>
#include <string_view>

namespace ttmem::tracker {

// Whether tt-metal is loaded, and its names lack that of the allocator's first hook. This makes no call that
// could run a library's initializers, so it is safe while the process exits.
bool LoadedRuntimeIsForeign() noexcept;

// Has the loaded libraries of tt-metal and ttnn call `replacement` for `symbol`, and leaves all other code
// alone. False if the system refuses.
bool RedirectImport(const char* symbol, void* replacement) noexcept;
// The same for ttnn's Python bindings alone.
bool RedirectImportOfBindings(const char* symbol, void* replacement) noexcept;
bool BindingsImport(std::string_view symbol) noexcept;

// Unlike those above, these also reach the calls that a library makes to its own exports, and its tables of
// virtual functions.
struct Binding {
  const char* symbol;
  void* function;
};
// False if tt-metal's library has no such relocation, or the system refuses.
bool RebindRuntime(const Binding& binding) noexcept;
// In every library. False if the system refuses.
bool RebindEverywhere(std::span<const Binding> bindings);

// Whether tt-metal's free lists call our hooks, or will once it is loaded.
bool RuntimeCallsUs() noexcept;

}  // namespace ttmem::tracker
