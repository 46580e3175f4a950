#include "cli/attach/running_job.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "ledger/records.h"
#include "tracker/symbols.h"

namespace ttmem::attach {
namespace {

// The job's memory is anyone's data, so each walk over it is bounded.
constexpr size_t kLongestWalk = 256;
constexpr size_t kLongestMaps = size_t{256} << 20;

bool StartsWithAny(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

std::string PermissionRemedy() {
  const std::string scope(Trim(ReadFile("/proc/sys/kernel/yama/ptrace_scope").value_or("0")));
  if (scope == "3") return "Yama forbids all tracing on this machine (kernel.yama.ptrace_scope is 3)";
  return "run this as root, with CAP_SYS_PTRACE" +
         (scope == "0" ? ", or as the job's user" : ", since kernel.yama.ptrace_scope is " + scope);
}

// The loadable segments and the dynamic one, by their addresses in the process.
struct Segments {
  uint64_t code_end = 0, dynamic = 0;
};

Segments ReadSegments(int memory, uint64_t base) {
  const std::string start = ReadAt(memory, base, 4096);
  Elf64_Ehdr header{};
  start.copy(reinterpret_cast<char*>(&header), sizeof header);
  Segments found;
  if (!start.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64) return found;
  const uint64_t bias = header.e_type == ET_DYN ? base : 0;
  for (uint64_t i = 0, at = header.e_phoff; i < header.e_phnum && at < start.size(); ++i) {
    Elf64_Phdr segment{};
    at += start.copy(reinterpret_cast<char*>(&segment), sizeof segment, at);
    if (segment.p_type == PT_DYNAMIC) found.dynamic = bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0)
      found.code_end = bias + segment.p_vaddr + segment.p_memsz;
  }
  return found;
}

}  // namespace

RunningJob::RunningJob(pid_t pid) : pid_(pid), memory_(open(Path("mem").c_str(), O_RDONLY | O_CLOEXEC)) {
  // Opening that file takes the same right as gdb needs.
  if (!memory_ && (errno == EACCES || errno == EPERM))
    throw Error(fmt::format("no permission to trace process {}: {}", pid, PermissionRemedy()));
  if (!memory_ || HasEnded()) throw Error(fmt::format("no process has the pid {}", pid));
  if (const std::string process = StatusField("Tgid"); process != std::to_string(pid))
    throw Error(fmt::format("{} is a thread; give the pid of its process, {}", pid, process));
  ReadMaps();
  ReadMark();
}

std::string RunningJob::Path(const std::string& name) const { return fmt::format("/proc/{}/{}", pid_, name); }

template <typename T>
std::optional<T> RunningJob::Read(uint64_t address) const {
  T value;
  const std::string bytes = ReadAt(memory_.get(), address, sizeof value);
  return bytes.copy(reinterpret_cast<char*>(&value), sizeof value) == sizeof value ? std::optional(value)
                                                                                   : std::nullopt;
}

std::string RunningJob::StatusField(const std::string& name) const {
  const std::string status = ReadFile(Path("status")).value_or("");
  for (const std::string_view line : Split(status, '\n')) {
    if (line.starts_with(name + ':')) return std::string(Trim(line.substr(name.size() + 1)));
  }
  return "";
}

// The file reads as empty once its address space has gone, and fails at an address that is merely unmapped.
bool RunningJob::HasEnded() const {
  char byte = 0;
  return pread(memory_.get(), &byte, 1, 0) == 0;
}

bool RunningJob::IsStopped() const { return StatusField("State").starts_with('T'); }

pid_t RunningJob::Tracer() const { return ParseNumber<pid_t>(StatusField("TracerPid")).value_or(0); }

void RunningJob::ReadMaps() {
  std::istringstream maps(ReadFile(Path("maps"), kLongestMaps).value_or(""));
  bool has_runtime = false;
  uint64_t base = 0;
  for (std::string line; std::getline(maps, line);) {
    std::istringstream fields(line);
    Addresses range;
    uint64_t offset = 0;
    char dash = 0;
    std::string rights, device, inode, path;
    fields >> std::hex >> range.begin >> dash >> range.end >> rights >> offset >> device >> inode >> std::ws;
    if (!std::getline(fields, path) || !path.starts_with('/') || path.starts_with("/dev/tenstorrent"))
      continue;
    if (offset == 0) base = range.begin;
    const std::string name = path.substr(path.rfind('/') + 1);
    if (rights == "rw-s" && name.starts_with(ledger::kFilePrefix)) ledger_ = path;
    if (rights != "r-xp") continue;
    has_runtime = has_runtime || name.starts_with(tracker::kRuntimeLibrary);
    if (name.starts_with("libc.so.6")) libc_ = {base, range};
    const bool own = StartsWithAny(name, {tracker::kRuntimeLibrary, "_ttnn", "python", "libpython"});
    if (own) own_code_.push_back(range);
    if (own || StartsWithAny(name, {"libc.so", "ld-linux", "libm.so", "libstdc++", "libgcc_s"}) ||
        path.find("/ttnn") != std::string::npos)
      lasting_.push_back({base, range});
  }
  if (!has_runtime && ledger_.empty()) {
    throw Error(fmt::format(
        "process {} has not loaded {}, so there is nothing to track yet; a program that links tt-metal "
        "statically, as JAX does, cannot take the tracker, but 'ttmem buffers {}' reads it as it is",
        pid_, tracker::kRuntimeLibrary, pid_));
  }
}

void RunningJob::ReadMark() {
  const std::string entries = ReadFile(Path("auxv")).value_or("");
  for (size_t at = 0; at < entries.size();) {
    Elf64_auxv_t entry{};
    at += entries.copy(reinterpret_cast<char*>(&entry), sizeof entry, at);
    if (entry.a_type == AT_RANDOM) mark_.address = entry.a_un.a_val;
  }
  const std::optional<uint64_t> value = Read<uint64_t>(mark_.address);
  if (!value) throw Error(fmt::format("cannot read the memory of process {}", pid_));
  mark_.value = *value;
}

// From memory, since the file may lie in a container, or have been replaced since the job started.
uint64_t RunningJob::LibcFunction(const std::string& name) const {
  uint64_t hashes = 0, symbols = 0, strings = 0;
  const uint64_t dynamic = ReadSegments(memory_.get(), libc_.base).dynamic;
  for (size_t i = 0; i < kLongestWalk; ++i) {
    const Elf64_Dyn entry = Read<Elf64_Dyn>(dynamic + i * sizeof(Elf64_Dyn)).value_or(Elf64_Dyn{});
    if (entry.d_tag == DT_NULL) break;
    if (entry.d_tag == DT_GNU_HASH) hashes = entry.d_un.d_ptr;
    if (entry.d_tag == DT_SYMTAB) symbols = entry.d_un.d_ptr;
    if (entry.d_tag == DT_STRTAB) strings = entry.d_un.d_ptr;
  }
  struct Table {
    uint32_t buckets, first_symbol, filter_words, filter_shift;
  };
  if (const Table table = Read<Table>(hashes).value_or(Table{}); table.buckets != 0) {
    uint32_t hash = 5381;
    for (const char letter : name) hash = hash * 33 + letter;
    const uint64_t buckets = hashes + sizeof table + uint64_t{table.filter_words} * sizeof(uint64_t);
    const uint64_t first = Read<uint32_t>(buckets + hash % table.buckets * sizeof(uint32_t)).value_or(0);
    for (uint64_t i = first; i < first + kLongestWalk; ++i) {
      const Elf64_Sym symbol = Read<Elf64_Sym>(symbols + i * sizeof(Elf64_Sym)).value_or(Elf64_Sym{});
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
          ReadAt(memory_.get(), strings + symbol.st_name, name.size() + 1) == name + '\0')
        return libc_.base + symbol.st_value;
    }
  }
  throw Error(fmt::format("the C library of process {} has no {}: the tracker needs glibc 2.35 or later",
                          pid_, name));
}

// What an earlier attach has written may still be running, so no place is used twice.
uint64_t RunningJob::FindRoom(size_t size) const {
  constexpr uint64_t kPage = 4096;
  for (const auto& [base, code] : lasting_) {
    const uint64_t used = ReadSegments(memory_.get(), base).code_end;
    if (used > code.end || code.end - used >= kPage) continue;
    for (uint64_t end = code.end; end - used >= size; end -= size) {
      if (ReadAt(memory_.get(), end - size, size) == std::string(size, '\0')) return end - size;
    }
  }
  throw Error(fmt::format("no library of process {} has room for the code that loads the tracker", pid_));
}

}  // namespace ttmem::attach
