#include "mock/compiler/kernel_image.h"

#include <elf.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace ttmem::mock {
namespace {

using namespace std::string_view_literals;

constexpr Elf32_Addr kTextAddress = 0x8000;
constexpr Elf32_Addr kDataAddress = 0xffb00800;  // In a core's local memory.

enum Section : uint16_t { kNone, kText, kRelocations, kData, kSymbols, kNames, kSectionCount };
constexpr std::string_view kNameTable = "\0.text\0.rela.text\0.data\0.symtab\0.strtab\0_start\0word\0"sv;

// The file, laid out as one struct.
struct Image {
  Elf32_Ehdr header;
  std::array<Elf32_Phdr, 2> segments;
  std::array<uint32_t, 4> text;
  std::array<uint32_t, 1> data;
  std::array<Elf32_Rela, 2> relocations;
  std::array<Elf32_Sym, 3> symbols;
  std::array<char, 64> names;
  std::array<Elf32_Shdr, kSectionCount> sections;
};

constexpr Elf32_Word Name(std::string_view name) { return kNameTable.find(name); }

constexpr Image MakeImage() {
  Image image{};
  image.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                  .e_type = ET_EXEC,
                  .e_machine = EM_RISCV,
                  .e_version = EV_CURRENT,
                  .e_entry = kTextAddress,
                  .e_phoff = offsetof(Image, segments),
                  .e_shoff = offsetof(Image, sections),
                  .e_ehsize = sizeof(Elf32_Ehdr),
                  .e_phentsize = sizeof(Elf32_Phdr),
                  .e_phnum = 2,
                  .e_shentsize = sizeof(Elf32_Shdr),
                  .e_shnum = kSectionCount,
                  .e_shstrndx = kNames};
  constexpr Elf32_Word kTextSize = sizeof image.text;
  constexpr Elf32_Word kDataSize = sizeof image.data;
  image.segments = {{
      {PT_LOAD, offsetof(Image, text), kTextAddress, kTextAddress, kTextSize, kTextSize, PF_R | PF_X, 4},
      {PT_LOAD, offsetof(Image, data), kDataAddress, kTextAddress + kTextSize, kDataSize, kDataSize,
       PF_R | PF_W, 4},
  }};

  // The runtime makes kernels position-independent, and refuses one with nothing to relocate.
  image.text = {
      0x00008537,  // lui  a0, %hi(_start)
      0x00050513,  // addi a0, a0, %lo(_start)
      0x00008067,  // ret
      0x00000013,  // nop
  };
  image.relocations = {{
      {kTextAddress, ELF32_R_INFO(1, R_RISCV_HI20), 0},
      {kTextAddress + 4, ELF32_R_INFO(1, R_RISCV_LO12_I), 0},
  }};
  image.symbols = {{
      {},
      {Name("_start"), kTextAddress, kTextSize, ELF32_ST_INFO(STB_GLOBAL, STT_FUNC), 0, kText},
      {Name("word"), kDataAddress, kDataSize, ELF32_ST_INFO(STB_GLOBAL, STT_OBJECT), 0, kData},
  }};
  for (size_t i = 0; i < kNameTable.size(); ++i) image.names[i] = kNameTable[i];

  // Name, type, flags, address, offset, size, link, info, alignment, size of an entry.
  image.sections = {{
      {},
      {Name(".text"), SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, kTextAddress, offsetof(Image, text), kTextSize,
       0, 0, 4, 0},
      {Name(".rela.text"), SHT_RELA, SHF_INFO_LINK, 0, offsetof(Image, relocations), sizeof image.relocations,
       kSymbols, kText, 4, sizeof(Elf32_Rela)},
      {Name(".data"), SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, kDataAddress, offsetof(Image, data), kDataSize, 0,
       0, 4, 0},
      {Name(".symtab"), SHT_SYMTAB, 0, 0, offsetof(Image, symbols), sizeof image.symbols, kNames, 1, 4,
       sizeof(Elf32_Sym)},
      {Name(".strtab"), SHT_STRTAB, 0, 0, offsetof(Image, names), sizeof image.names, 0, 0, 1, 0},
  }};
  return image;
}

constexpr Image kImage = MakeImage();

}  // namespace

std::span<const std::byte> KernelImage() { return std::as_bytes(std::span(&kImage, 1)); }

}  // namespace ttmem::mock
