#include "tracker/guest/native_stack.h"

#include <dlfcn.h>
#include <link.h>
#include <unwind.h>

#include <climits>
#include <cstdlib>

#include "tracker/guest/python_stack.h"

namespace ttmem::tracker {
namespace {

// Unlike dladdr, this takes no lock and searches no symbol table.
const link_map* ModuleAt(uintptr_t address) {
  dl_find_object found;
  return _dl_find_object(reinterpret_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

std::string HexBuildId(const char* notes, size_t size, size_t alignment) {
  const auto pad = [&](size_t bytes) { return (bytes + alignment - 1) / alignment * alignment; };
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
    const size_t body = at + pad(sizeof note + note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && body + note.n_descsz <= size) {
      std::string hex;
      for (const unsigned char byte : std::string_view(notes + body, note.n_descsz)) {
        for (const int nibble : {byte >> 4, byte & 15}) hex += "0123456789abcdef"[nibble];
      }
      return hex;
    }
    at = body + pad(note.n_descsz);
  }
  return "";
}

// It lets a reader notice that the file on disk is no longer the one that ran.
std::string BuildId(const link_map& module) {
  struct Search {
    const link_map& module;
    dl_phdr_info found;
  } search{module, {}};
  const auto visit = [](dl_phdr_info* object, size_t, void* data) {
    auto& [module, found] = *static_cast<Search*>(data);
    if (object->dlpi_addr != module.l_addr || object->dlpi_name != module.l_name) return 0;
    found = *object;
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  for (const ElfW(Phdr) & segment : std::span(search.found.dlpi_phdr, search.found.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const char*>(module.l_addr + segment.p_vaddr);
    std::string hex = HexBuildId(notes, segment.p_memsz, segment.p_align == 8 ? 8 : 4);
    if (!hex.empty()) return hex;
  }
  return "";
}

}  // namespace

NativeStack::NativeStack() noexcept {
  struct Walk {
    NativeStack& stack;
    dl_find_object tracker;
  } walk{*this, {}};
  _dl_find_object(reinterpret_cast<void*>(&ModuleAt), &walk.tracker);
  const auto step = [](_Unwind_Context* context, void* data) {
    auto& [stack, tracker] = *static_cast<Walk*>(data);
    const uintptr_t next = _Unwind_GetIP(context);
    if (next == 0) return _URC_END_OF_STACK;
    const bool ours = next > reinterpret_cast<uintptr_t>(tracker.dlfo_map_start) &&
                      next <= reinterpret_cast<uintptr_t>(tracker.dlfo_map_end);
    if (!ours) stack.addresses_[stack.size_++] = next;
    return stack.size_ < stack.addresses_.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &walk);
}

uint64_t NativeStack::Hash() const {
  uint64_t hash = 1;
  for (const uintptr_t address : addresses()) hash = MixHash(hash, address);
  return hash;
}

NativeFrame Locate(uintptr_t address) {
  const link_map* module = ModuleAt(address);
  if (!module) return {.offset = address};
  // The program itself has no name here, and a library may have a relative one.
  const char* name = module->l_name[0] ? module->l_name : "/proc/self/exe";
  std::array<char, PATH_MAX> path;
  if ((name != module->l_name || name[0] != '/') && realpath(name, path.data())) name = path.data();
  return {name, BuildId(*module), address - module->l_addr};
}

std::string_view TtnnSymbolAt(uintptr_t address) noexcept {
  const link_map* module = ModuleAt(address);
  if (!module) return {};
  const std::string_view path = module->l_name;
  if (path.substr(path.rfind('/') + 1).find("ttnn") == std::string_view::npos) return {};
  Dl_info info{};
  return dladdr(reinterpret_cast<void*>(address), &info) && info.dli_sname ? info.dli_sname : "";
}

}  // namespace ttmem::tracker
