#include "tracker/hooks/libraries.h"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <span>
#include <string_view>

#include "tracker/symbols.h"

namespace ttmem::tracker {
namespace {

class Library {
 public:
  explicit Library(const dl_phdr_info& object) : object_(object) {}

  bool IsNamed(std::string_view prefix) const {
    const std::string_view path = object_.dlpi_name;
    return path.substr(path.rfind('/') + 1).starts_with(prefix);
  }

  std::string_view Strings() const { return {Table<char>(DT_STRTAB), Entry(DT_STRSZ)}; }

  bool Redirect(const char* symbol, void* replacement) const {
    const char* const strings = Table<char>(DT_STRTAB);
    const auto* const symbols = Table<ElfW(Sym)>(DT_SYMTAB);
    bool done = true;
    for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
      for (const ElfW(Rela) & relocation :
           std::span(Table<ElfW(Rela)>(table), Entry(size) / sizeof(ElfW(Rela)))) {
        const ElfW(Sym) & wanted = symbols[ELF64_R_SYM(relocation.r_info)];
        if (wanted.st_shndx == SHN_UNDEF && std::strcmp(strings + wanted.st_name, symbol) == 0)
          done = Store(object_.dlpi_addr + relocation.r_offset, replacement) && done;
      }
    }
    return done;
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

}  // namespace ttmem::tracker
