#include "tracker/hooks/libraries.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <span>
#include <string_view>
#include <unordered_map>

#include "tracker/symbols.h"

namespace ttmem::tracker {
namespace {

struct Slot {
  const char* symbol;
  bool imported;
  uintptr_t address;
};

class Library {
 public:
  explicit Library(const dl_phdr_info& object) : object_(object) {}

  bool IsNamed(std::string_view prefix) const {
    const std::string_view path = object_.dlpi_name;
    return path.substr(path.rfind('/') + 1).starts_with(prefix);
  }

  std::string_view Strings() const { return {Table<char>(DT_STRTAB), Entry(DT_STRSZ)}; }

  // One that another thread is still loading is not, and its pages are not yet sealed.
  bool IsRelocated() const {
    dl_find_object found;
    return _dl_find_object(const_cast<ElfW(Phdr)*>(object_.dlpi_phdr), &found) == 0;
  }

  // Visits each word that the loader has filled, or will fill, with the address of a symbol.
  template <typename Visit>
  void ForEachSlot(Visit visit) const {
    const char* const strings = Table<char>(DT_STRTAB);
    const auto* const symbols = Table<ElfW(Sym)>(DT_SYMTAB);
    for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
      for (const ElfW(Rela) & relocation :
           std::span(Table<ElfW(Rela)>(table), Entry(size) / sizeof(ElfW(Rela)))) {
        if (ELF64_R_SYM(relocation.r_info) == STN_UNDEF || relocation.r_addend != 0) continue;
        const ElfW(Sym) & wanted = symbols[ELF64_R_SYM(relocation.r_info)];
        visit(Slot{strings + wanted.st_name, wanted.st_shndx == SHN_UNDEF,
                   object_.dlpi_addr + relocation.r_offset});
      }
    }
  }

  bool Redirect(const char* symbol, void* replacement) const {
    bool done = true;
    ForEachSlot([&](const Slot& slot) {
      if (slot.imported && std::strcmp(slot.symbol, symbol) == 0)
        done = Store(slot.address, replacement) && done;
    });
    return done;
  }

  bool Store(uintptr_t address, void* value) const {
    auto* const slot = reinterpret_cast<void**>(address);
    if (*slot == value) return true;
    const auto page_size = static_cast<uintptr_t>(getpagesize());
    const auto page_of = [&](uintptr_t place) { return place / page_size * page_size; };
    // The loader has made the whole pages of this segment read-only.
    const ElfW(Phdr)* const sealed = Segment(PT_GNU_RELRO);
    const uintptr_t start = sealed != nullptr ? object_.dlpi_addr + sealed->p_vaddr : 0;
    const bool is_sealed =
        sealed != nullptr && address >= page_of(start) && address < page_of(start + sealed->p_memsz);
    void* const page = reinterpret_cast<void*>(page_of(address));
    if (is_sealed && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0) return false;
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
    if (is_sealed) mprotect(page, page_size, PROT_READ);
    return true;
  }

 private:
  const ElfW(Phdr) * Segment(uint32_t type) const {
    for (const ElfW(Phdr) & segment : std::span(object_.dlpi_phdr, object_.dlpi_phnum)) {
      if (segment.p_type == type) return &segment;
    }
    return nullptr;
  }

  uintptr_t Entry(int64_t tag) const {
    const ElfW(Phdr)* const dynamic = Segment(PT_DYNAMIC);
    if (dynamic == nullptr) return 0;
    for (auto* entry = reinterpret_cast<const ElfW(Dyn)*>(object_.dlpi_addr + dynamic->p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }

  template <typename T>
  const T* Table(int64_t tag) const {
    const uintptr_t start = Entry(tag);  // The loader leaves a read-only segment as it was.
    return reinterpret_cast<const T*>(start < object_.dlpi_addr ? start + object_.dlpi_addr : start);
  }

  const dl_phdr_info& object_;
};

// The loader's lock is held throughout, so no library goes meanwhile, and no two threads unseal one page.
template <typename Test>
bool AnyLibrary(Test test) {
  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    return (*static_cast<Test*>(data))(Library(*object)) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &test) != 0;
}

}  // namespace

bool LoadedRuntimeIsForeign() noexcept {
  return AnyLibrary([](const Library& library) {
    if (!library.IsNamed(kRuntimeLibrary)) return false;
    const std::string_view names = library.Strings(), wanted = TTMEM_SYM_ListCreate;
    return !names.empty() && memmem(names.data(), names.size(), wanted.data(), wanted.size()) == nullptr;
  });
}

bool RedirectImport(const char* symbol, void* replacement) noexcept {
  return !AnyLibrary([&](const Library& library) {
    return (library.IsNamed(kRuntimeLibrary) || library.IsNamed("_ttnn")) &&
           !library.Redirect(symbol, replacement);
  });
}

bool RedirectImportOfBindings(const char* symbol, void* replacement) noexcept {
  return !AnyLibrary([&](const Library& library) {
    return library.IsNamed("_ttnn.") && !library.Redirect(symbol, replacement);
  });
}

bool BindingsImport(std::string_view symbol) noexcept {
  return AnyLibrary([&](const Library& library) {
    bool found = false;
    if (library.IsNamed("_ttnn."))
      library.ForEachSlot([&](const Slot& slot) { found = found || slot.symbol == symbol; });
    return found;
  });
}

bool RebindRuntime(const Binding& binding) noexcept {
  bool found = false, done = true;
  AnyLibrary([&](const Library& library) {
    if (!library.IsNamed(kRuntimeLibrary)) return false;
    library.ForEachSlot([&](const Slot& slot) {
      if (std::strcmp(slot.symbol, binding.symbol) != 0) return;
      found = true;
      done = library.Store(slot.address, binding.function) && done;
    });
    return false;
  });
  return found && done;
}

bool RebindEverywhere(std::span<const Binding> bindings) {
  std::unordered_map<std::string_view, void*> functions;
  for (const Binding& binding : bindings) functions[binding.symbol] = binding.function;
  return !AnyLibrary([&](const Library& library) {
    if (!library.IsRelocated()) return false;
    bool done = true;
    library.ForEachSlot([&](const Slot& slot) {
      if (const auto found = functions.find(slot.symbol); found != functions.end())
        done = library.Store(slot.address, found->second) && done;
    });
    return !done;
  });
}

// The function is virtual, so at least one of its slots is filled at once.
bool RuntimeCallsUs() noexcept {
  bool loaded = false;
  dl_find_object tracker{};
  _dl_find_object(reinterpret_cast<void*>(&RuntimeCallsUs), &tracker);
  const bool hooked = AnyLibrary([&](const Library& library) {
    if (!library.IsNamed(kRuntimeLibrary)) return false;
    loaded = true;
    bool ours = false;
    library.ForEachSlot([&](const Slot& slot) {
      if (std::strcmp(slot.symbol, TTMEM_SYM_ListAllocate) != 0) return;
      const void* const function = *reinterpret_cast<void**>(slot.address);
      ours = ours || (function >= tracker.dlfo_map_start && function < tracker.dlfo_map_end);
    });
    return ours;
  });
  return hooked || !loaded;
}

}  // namespace ttmem::tracker
