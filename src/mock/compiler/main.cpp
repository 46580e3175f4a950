// Stands in for sfpi, the RISC-V compiler, on a mock board. Kernels never run there, but the runtime builds
// and loads them all the same. Each object file is empty, and each link gives the same small executable.
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "mock/compiler/kernel_image.h"

namespace {

bool Write(const char* path, const void* data, size_t size) {
  FILE* file = std::fopen(path, "w");
  const bool written = file != nullptr && std::fwrite(data, 1, size, file) == size;
  if (file != nullptr && std::fclose(file) == 0 && written) return true;
  std::perror(path);
  return false;
}

bool WriteMakeRule(const char* path, const char* target, const char* source) {
  FILE* file = std::fopen(path, "w");
  const bool written = file != nullptr && std::fprintf(file, "%s: %s\n", target, source) > 0;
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
  if (dependencies != nullptr && !WriteMakeRule(dependencies, output, argv[0])) return 1;
  const auto image = ttmem::mock::KernelImage();
  return Write(output, image.data(), links ? image.size() : 0) ? 0 : 1;
}
