#include "sources/allocator/module.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "base/numbers.h"

namespace ttmem::allocator {
namespace {

constexpr size_t kMostSegments = 64, kLargestImage = size_t{4} << 30, kMostVariables = 16 << 20;
constexpr size_t kMostClasses = 16384, kLargestObject = 4096;

constexpr std::pair<std::string_view, Class> kClasses[] = {
    {"N2tt8tt_metal6DeviceE", Class::kDevice},
    {"N2tt8tt_metal11distributed10MeshDeviceE", Class::kMesh},
    {"N2tt8tt_metal11distributed14MeshDeviceImplE", Class::kMeshImpl},
    {"N2tt8tt_metal9allocator11FreeListOptE", Class::kFreeList},
    {"N2tt8tt_metal12experimental13MockAllocatorE", Class::kMockAllocator},
};

template <typename T>
bool ReadInto(View& view, Address address, std::span<T> items) {
  const Extent extent{address, items.size_bytes()};
  return view.Read({&extent, 1}, reinterpret_cast<std::byte*>(items.data()));
}

bool Skip(std::string_view& code, std::string_view bytes) {
  if (!code.starts_with(bytes)) return false;
  code.remove_prefix(bytes.size());
  return true;
}

// endbr64; push %rbp; mov %rsp,%rbp; pop %rbp
void SkipFrame(std::string_view& code) {
  while (Skip(code, "\xf3\x0f\x1e\xfa") || Skip(code, "\x55") || Skip(code, "\x48\x89\xe5") ||
         Skip(code, "\x5d")) {
  }
}

// mov or movzbl OFFSET(%rdi),%eax; ret
std::optional<size_t> DecodeGetter(std::string_view code) {
  SkipFrame(code);
  if (!Skip(code, "\x8b") && !Skip(code, "\x0f\xb6")) return std::nullopt;
  const size_t size = Skip(code, "\x47") ? 1 : Skip(code, "\x87") ? 4 : 0;
  if (size == 0 || code.size() < size) return std::nullopt;
  size_t offset = 0;
  std::memcpy(&offset, code.data(), size);
  code.remove_prefix(size);
  SkipFrame(code);
  return code.starts_with('\xc3') && offset >= kWord && offset < kLargestObject ? std::optional(offset)
                                                                                : std::nullopt;
}

}  // namespace

Module::Module(View& view) {
  bool named = false;
  for (const Mapping& mapping : view.mappings()) {
    if (mapping.path.empty() || mapping.offset != 0) continue;
    if (Load(view, mapping)) return;
    named = true;
  }
  throw Unreadable(named ? Problem::kNotUnderstood : Problem::kNoRuntime);
}

bool Module::Load(View& view, const Mapping& first) {
  const Address start = first.extent.begin;
  Elf64_Ehdr header{};
  if (!ReadInto(view, start, std::span(&header, 1)) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_machine != EM_X86_64 || header.e_phnum > kMostSegments || header.e_phoff > kLargestImage)
    return false;
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  if (!ReadInto(view, start + header.e_phoff, std::span(segments))) return false;

  image_ = {start, 0};
  relocated_ = variables_ = {};
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_vaddr > kLargestImage || segment.p_memsz > kLargestImage) return false;
    const Extent extent{start + segment.p_vaddr, segment.p_memsz};
    if (segment.p_type == PT_GNU_RELRO) relocated_ = extent;
    if (segment.p_type != PT_LOAD) continue;
    image_.size = std::max(image_.size, extent.end() - start);
    // It ends in .bss, unlike the writable segments that patchelf adds to a wheel's libraries.
    if ((segment.p_flags & PF_W) != 0 && extent.end() > variables_.end() &&
        segment.p_memsz > segment.p_filesz)
      variables_ = extent;
  }
  const Address begin = RoundUp(std::max(variables_.begin, relocated_.end()), kWord);
  if (relocated_.size == 0 || begin >= variables_.end()) return false;
  variables_ = {begin, std::min(variables_.end() - begin, kMostVariables) / kWord * kWord};
  path_ = first.path;
  linked_statically_ = path_.find("/libtt_metal", path_.rfind('/')) == std::string::npos;
  // A debugger or a symbolizer maps the same file, but flat and not for writing.
  return std::ranges::any_of(view.mappings(), [&](const Mapping& mapping) {
    return mapping.writable && mapping.extent.begin <= begin && begin < mapping.extent.end() &&
           mapping.path == path_;
  });
}

bool Module::IsLoaded(const View& view) const {
  return std::ranges::any_of(view.mappings(), [&](const Mapping& mapping) {
    return mapping.extent.begin == image_.begin && mapping.path == path_;
  });
}

Class Module::ClassOf(View& view, Word vtable) {
  if (vtable < relocated_.begin + 2 * kWord || vtable >= relocated_.end()) return Class::kOther;
  if (const auto known = classes_.find(vtable); known != classes_.end()) return known->second;
  if (classes_.size() == kMostClasses) classes_.clear();

  // Before a vtable's functions come the offset to the top of the object, and its type_info.
  const Address type = view.At(vtable - kWord), name = InImage(type) ? view.At(type + kWord) : 0;
  std::array<char, 48> text{};
  Class found = Class::kOther;
  if (view.At(vtable - 2 * kWord) == 0 && InImage(name) && ReadInto<char>(view, name, text)) {
    const std::string_view given(text.data(), strnlen(text.data(), text.size()));
    for (const auto& [its_name, its_class] : kClasses) {
      if (given == its_name) found = its_class;
    }
  }
  return classes_[vtable] = found;
}

size_t Module::FieldOf(View& view, Word vtable, size_t slot) const {
  const Address function = view.At(vtable + slot * kWord);
  std::array<char, 24> code{};
  if (InImage(function) && ReadInto<char>(view, function, code)) {
    if (const auto offset = DecodeGetter({code.data(), code.size()})) return *offset;
  }
  throw Unreadable(Problem::kNotUnderstood);
}

}  // namespace ttmem::allocator
