// Stands in for sfpi, the RISC-V compiler, on a mock board. Kernels never run there, but the runtime builds
// and loads them all the same. Each object file is empty, and each link gives the same small executable.
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

#include "mock/compiler/kernel_image.h"

namespace {

bool Write(const char* path, std::initializer_list<std::string_view> parts) {
  FILE* file = std::fopen(path, "w");
  bool written = file != nullptr;
  for (const std::string_view part : parts) {
    written = written && std::fwrite(part.data(), 1, part.size(), file) == part.size();
  }
  if (file != nullptr && std::fclose(file) == 0 && written) return true;
  std::perror(path);
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const char* output = nullptr;
  const char* dependencies = nullptr;
  bool links = true;
  for (int i = 1; i < argc; ++i) {
    const std::string_view argument = argv[i];
    if (argument == "--version") {
      // With any release but the one that it wants, the runtime would build its firmware anew.
      const char* release = std::getenv("TTMEM_MOCK_SFPI");
      std::printf("riscv-tt-elf-g++ (tenstorrent/sfpi:%s) 15.1.0\n", release != nullptr ? release : "0");
      return 0;
    }
    if (argument == "-c" || argument == "c++-header") links = false;
    if (argument == "-o") output = argv[i + 1];
    if (argument == "-MF") dependencies = argv[i + 1];
  }
  if (output == nullptr) {
    std::fputs("ttmem's stand-in compiler: no output file\n", stderr);
    return 2;
  }
  if (dependencies != nullptr && !Write(dependencies, {output, ": ", argv[0], "\n"})) return 1;
  const auto image = ttmem::mock::KernelImage();
  const std::string_view content(reinterpret_cast<const char*>(image.data()), links ? image.size() : 0);
  return Write(output, {content}) ? 0 : 1;
}
