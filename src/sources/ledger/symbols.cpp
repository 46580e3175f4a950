#include "sources/ledger/symbols.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"

namespace ttmem {
namespace {

constexpr size_t kLongestName = 300;
constexpr int kDeepestScope = 256;

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

// libdw's own search would open other files with our rights, and may ask a debuginfod server.
int NoSeparateDebugInfo(Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*, GElf_Word,
                        char**) {
  return -1;
}

std::string BuildId(Dwfl_Module* module) {
  const unsigned char* bytes = nullptr;
  GElf_Addr place = 0;
  std::string hex;
  const int length = dwfl_module_build_id(module, &bytes, &place);
  for (int i = 0; i < length; ++i) hex += fmt::format("{:02x}", bytes[i]);
  return hex;
}

std::string Demangle(const char* name) {
  const bool mangled = std::string_view(name).starts_with("_Z");
  const std::unique_ptr<char, Free> plain(mangled ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
                                                  : nullptr);
  return Shorten(plain ? plain.get() : name, kLongestName);
}

Dwarf_Word Number(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(entry, name, &attribute), &value);
  return value;
}

// Scans the units, since libdw's look-up needs .debug_aranges, which clang leaves out.
Dwarf_Die* UnitAt(Dwfl_Module* module, uint64_t address) {
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = nullptr;
  while ((unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr && dwarf_haspc(unit, address) != 1) {
  }
  return unit;
}

// From the innermost. dwarf_getscopes finds none, and leaks, where the linker has inlined across units.
std::vector<Dwarf_Die> ScopesAt(Dwarf_Die* parent, uint64_t address, int levels = kDeepestScope) {
  Dwarf_Die child;
  for (int end = levels > 0 ? dwarf_child(parent, &child) : 1; end == 0;
       end = dwarf_siblingof(&child, &child)) {
    const bool around = dwarf_haspc(&child, address) == 1;
    if (!around && dwarf_tag(&child) != DW_TAG_namespace) continue;
    std::vector<Dwarf_Die> scopes = ScopesAt(&child, address, levels - 1);
    if (around) scopes.push_back(child);
    if (!scopes.empty()) return scopes;
  }
  return {};
}

// Adds a frame for each function that the last frame's code was inlined into.
void AddCallers(Dwarf_Die* unit, uint64_t address, std::vector<Frame>& frames) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(unit, &files, nullptr) != 0) return;
  for (Dwarf_Die& scope : ScopesAt(unit, address)) {
    if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    const char* file = dwarf_filesrc(files, Number(&scope, DW_AT_call_file), nullptr, nullptr);
    const char* name = dwarf_diename(&scope);
    if (file == nullptr || name == nullptr) continue;
    Frame caller{
        .file = file, .line = static_cast<uint32_t>(Number(&scope, DW_AT_call_line)), .native = true};
    caller.function = std::exchange(frames.back().function, name);
    frames.push_back(std::move(caller));
  }
}

}  // namespace

void Symbols::Close::operator()(Dwfl* session) const { dwfl_end(session); }

Symbols::Symbols(Fd file, std::string path, const std::string& build_id) : path_(std::move(path)) {
  static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = NoSeparateDebugInfo};
  session_.reset(file ? dwfl_begin(&kCallbacks) : nullptr);
  if (!session_) return;
  module_ = dwfl_report_elf(session_.get(), path_.c_str(), path_.c_str(), file.get(), 0, true);
  if (module_ == nullptr) return;
  file.Release();  // It is the session's now.
  dwfl_report_end(session_.get(), nullptr, nullptr);
  if (!build_id.empty() && build_id != BuildId(module_)) {
    module_ = nullptr;
    return;
  }
  const int count = dwfl_module_getsymtab(module_);
  for (int i = 1; i < count; ++i) {
    GElf_Sym symbol;
    GElf_Addr start = 0;
    const char* name = dwfl_module_getsym_info(module_, i, &symbol, &start, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
      functions_.push_back({start, symbol.st_size, name});
  }
  std::sort(functions_.begin(), functions_.end(), [](auto& a, auto& b) { return a.start < b.start; });
}

std::string Symbols::FunctionAt(uint64_t address) const {
  auto after =
      std::partition_point(functions_.begin(), functions_.end(), [&](auto& f) { return f.start <= address; });
  if (after != functions_.begin() && address - after[-1].start < after[-1].size)
    return Demangle(after[-1].name);
  return fmt::format("{:#x}", address);
}

std::vector<Frame> Symbols::FramesAt(uint64_t address) const {
  std::vector<Frame> frames = {{.file = path_, .function = FunctionAt(address), .native = true}};
  Dwarf_Die* unit = module_ != nullptr ? UnitAt(module_, address) : nullptr;
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address) : nullptr;
  const char* file = line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
  int number = 0;
  if (file == nullptr || dwarf_lineno(line, &number) != 0) return frames;
  frames[0].file = file;
  frames[0].line = number;
  AddCallers(unit, address, frames);
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  for (Frame& frame : frames) {
    if (folder != nullptr && !frame.file.starts_with('/'))
      frame.file = fmt::format("{}/{}", folder, frame.file);
  }
  return frames;
}

const std::vector<Frame>& Symbols::Resolve(uint64_t return_address) {
  std::vector<Frame>& frames = resolved_[return_address];
  if (frames.empty()) frames = FramesAt(return_address - 1);  // Inside the call, not after it.
  return frames;
}

}  // namespace ttmem
