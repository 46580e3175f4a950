// What the tracker reads and changes in the dynamic sections of tt-metal's libraries.
#pragma once

namespace ttmem::tracker {

// Whether tt-metal is loaded, and its names lack that of the allocator's first hook. This makes no call that
// could run a library's initializers, so it is safe while the process exits.
bool LoadedRuntimeIsForeign() noexcept;

// Has the loaded libraries of tt-metal and ttnn call `replacement` for `symbol`, and leaves all other code
// alone. False if the system refuses.
bool RedirectImport(const char* symbol, void* replacement) noexcept;
// The same for ttnn's Python bindings alone.
bool RedirectImportOfBindings(const char* symbol, void* replacement) noexcept;

}  // namespace ttmem::tracker
