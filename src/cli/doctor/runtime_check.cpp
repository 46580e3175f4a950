#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>

#include <memory>
#include <set>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "mock/runtime.h"
#include "tracker/symbols.h"

namespace ttmem::doctor {
namespace {

using enum Finding::Level;

struct DynamicSymbols {
  std::set<std::string> exported;
  std::set<std::string>
      relocated;  // Reached through the dynamic linker, so that a preloaded library can replace them.
};

// Reads the file, and runs none of it.
void AddSymbols(const std::string& path, DynamicSymbols& symbols) {
  elf_version(EV_CURRENT);
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  std::vector<std::string> names;
  std::set<size_t> relocated;
  for (Elf_Scn* section = elf_nextscn(elf.get(), nullptr); section;
       section = elf_nextscn(elf.get(), section)) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_RELA))
      continue;
    Elf_Data* const data = elf_getdata(section, nullptr);
    GElf_Sym symbol;
    for (int i = 0; header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol); ++i) {
      const char* const name = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      names.emplace_back(name ? name : "");
      if (symbol.st_shndx != SHN_UNDEF) symbols.exported.insert(names.back());
    }
    GElf_Rela relocation;
    for (int i = 0; header.sh_type == SHT_RELA && gelf_getrela(data, i, &relocation); ++i)
      relocated.insert(GELF_R_SYM(relocation.r_info));
  }
  for (const size_t index : relocated) {
    if (index < names.size()) symbols.relocated.insert(names[index]);
  }
}

// Where a wheel and a source build keep their libraries. Empty if neither is there.
std::string LibraryFolder(const std::string& root) {
  for (const char* folder : {"/build/lib", "/build/lib64", "/build_Release/lib"}) {
    if (access((root + folder + "/libtt_metal.so").c_str(), R_OK) == 0) return root + folder;
  }
  return "";
}

}  // namespace

void CheckRuntime(const std::string& python, Findings& findings) {
  std::string folder;
  try {
    folder = LibraryFolder(mock::FindRuntimeRoot({python.empty() ? "python3" : python}));
  } catch (const Error&) {
    folder.clear();  // Its message is about mock boards.
  }
  if (folder.empty()) {
    findings.push_back({kWarning, "tt-metal",
                        "no libtt_metal.so was found, so the tracker's hooks were not checked",
                        "activate the job's environment, or name its Python with --python"});
    return;
  }
  DynamicSymbols symbols;
  AddSymbols(folder + "/libtt_metal.so", symbols);
  AddSymbols(folder + "/_ttnncpp.so", symbols);
  const std::set<std::string> hookable = symbols.relocated;
  for (const std::string& name : ListFolder(folder).value_or(std::vector<std::string>{})) {
    if (name.starts_with("libtt-umd.so") || name.starts_with("libdevice.so"))
      AddSymbols(folder + "/" + name, symbols);
  }
  const auto present = [&](size_t index) {
    const tracker::SymbolInfo& symbol = tracker::kSymbols[index];
    return (symbol.use == tracker::Use::kHooked ? hookable : symbols.exported).contains(symbol.mangled);
  };

  findings.push_back({kOk, "tt-metal", folder + "/libtt_metal.so"});
  std::vector<std::string> working;
  for (const auto& [feature, purpose, expected] : tracker::kFeatures) {
    const std::string_view missing = tracker::MissingRole(feature, present);
    if (missing.empty()) {
      working.emplace_back(purpose);
      continue;
    }
    const auto level = feature == tracker::Feature::kBuffers ? kFailure : expected ? kWarning : kNote;
    findings.push_back({level, "Hooks",
                        fmt::format("{} cannot be tracked: this tt-metal has no {}", purpose, missing),
                        "use ttnn 0.80 or 0.81, or a newer ttmem"});
  }
  if (!working.empty()) findings.push_back({kOk, "Hooks", Join(working, ", ")});
}

}  // namespace ttmem::doctor
