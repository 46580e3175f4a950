#include "tracker/hooks/runtime.h"

#include <dlfcn.h>
#include <link.h>

#include <climits>
#include <cstring>

#include "ledger/write/guest.h"

namespace ttmem::tracker {
namespace {

using Path = std::array<char, PATH_MAX>;

std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Finds the path of the `skip`th loaded object whose file name begins with `prefix`. The path is copied out
// because dlopen must not be called while the list is locked.
bool FindLoaded(std::string_view prefix, int skip, Path& path) {
  struct Search {
    std::string_view prefix;
    int skip;
    Path& path;
  } search{prefix, skip, path};
  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    auto& [prefix, skip, path] = *static_cast<Search*>(data);
    const std::string_view name = object->dlpi_name;
    if (name.empty() || name.size() >= path.size()) return 0;
    if (!FileName(name).starts_with(prefix) || skip-- > 0) return 0;
    std::memcpy(path.data(), name.data(), name.size() + 1);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

// Looks in each loaded object with this prefix, and in the libraries that it needs. RTLD_NEXT would not do:
// Python loads tt-metal privately.
void* Lookup(const char* name, std::string_view prefix) {
  Path path;
  for (int skip = 0; FindLoaded(prefix, skip, path); ++skip) {
    void* handle = dlopen(path.data(), RTLD_NOLOAD | RTLD_LAZY);
    if (!handle) continue;
    void* found = dlsym(handle, name);
    if (found && !IsOurs(found)) return found;  // The handle stays open, so that the address stays good.
    dlclose(handle);
  }
  dlerror();  // Leaves no error of ours for the job to find.
  return nullptr;
}

std::array<std::atomic<bool>, kSymbols.size()> known_absent;

bool Present(size_t index) { return Real<void()>(static_cast<Symbol>(index)) != nullptr; }

}  // namespace

namespace internal {

std::array<std::atomic<void*>, kSymbols.size()> real_functions;

[[gnu::noinline]] void* Resolve(Symbol symbol) noexcept {
  const auto index = static_cast<size_t>(symbol);
  if (known_absent[index].load(std::memory_order_relaxed)) return nullptr;
  const ledger::Discreet discreet;
  // A build may give the library another name.
  void* found = Lookup(kSymbols[index].mangled, kRuntimeLibrary);
  if (!found) found = Lookup(kSymbols[index].mangled, "");
  real_functions[index].store(found, std::memory_order_relaxed);
  // Absence is remembered only of what we merely call: a hook can be reached from a library loaded later.
  if (!found && kSymbols[index].use == Use::kCalled)
    known_absent[index].store(true, std::memory_order_relaxed);
  return found;
}

}  // namespace internal

bool IsOurs(void* address) noexcept {
  Dl_info ours{}, theirs{};
  return dladdr(reinterpret_cast<void*>(&IsOurs), &ours) && dladdr(address, &theirs) &&
         ours.dli_fbase == theirs.dli_fbase;
}

Delete* RuntimeDelete() noexcept {
  static void* const found = [] {
    constexpr const char* kName = "_ZdlPv";
    const ledger::Discreet discreet;
    void* const global = dlsym(RTLD_DEFAULT, kName);  // The loader looks there first, too.
    return global ? global : Lookup(kName, kRuntimeLibrary);
  }();
  return reinterpret_cast<Delete*>(found);
}

[[gnu::noinline]] std::string_view Lacks(Feature feature) noexcept { return MissingRole(feature, Present); }

}  // namespace ttmem::tracker
