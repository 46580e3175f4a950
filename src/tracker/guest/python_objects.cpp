#include "tracker/guest/python_objects.h"

#include <dlfcn.h>

#include <algorithm>

namespace ttmem::tracker::python {
namespace {

void AppendUtf8(std::string& text, uint32_t point) {
  const bool raw_byte = point >= 0xdc80 && point <= 0xdcff;  // Of a file name that is not UTF-8.
  if (point < 0x80 || raw_byte) {
    text += static_cast<char>(point);
    return;
  }
  const int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xff80 >> more) | (point >> (6 * more)));
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3f));
}

}  // namespace

std::string Text(const Layout& layout, Address string) {
  const auto state = Load<uint8_t>(string, kStringState);
  if (!(state & kCompact)) return "?";  // An instance of a subclass of str.
  const int64_t size = std::min(Load<int64_t>(string, kObjectSize), kMaxText);
  if (state & kAscii) return {string + layout.ascii_data, static_cast<size_t>(size)};
  const int width = (state >> 2) & 7;
  std::string text;
  for (int64_t i = 0; i < size; ++i) {
    const size_t at = layout.wide_data + i * width;
    AppendUtf8(text, width == 1   ? Load<uint8_t>(string, at)
                     : width == 2 ? Load<uint16_t>(string, at)
                                  : Load<uint32_t>(string, at));
  }
  return text;
}

Address TypeNamed(const char* symbol) {
  const void* const type = dlsym(RTLD_DEFAULT, symbol);
  if (!type) dlerror();
  return static_cast<Address>(type);
}

}  // namespace ttmem::tracker::python
