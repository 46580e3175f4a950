#include <cstdint>
#include <cstdlib>

#include "base/command_line.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  for (const auto mask : {ttmem::MaskSecrets, ttmem::MaskSecretsInSource}) {
    const std::string once = mask(text);
    if (mask(once) != once) std::abort();
  }
  ttmem::ProgramAndScript(text);
  // Whatever comes before it, the word after such a flag is gone.
  const std::string secret = "\x01\x02 unlikely \x03";
  if (text.find("unlikely") == std::string::npos &&
      ttmem::MaskedCommand({text, "--api-key", secret}).find("unlikely") != std::string::npos) {
    std::abort();
  }
  return 0;
}
