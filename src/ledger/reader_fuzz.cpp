// Random bytes would never get past the header, so an input is a list of edits to a sound ledger. Half of
// them are made after it is open, as a writer that starts to lie would make them.
#include <fcntl.h>

#include <cstring>

#include "base/error.h"
#include "base/fd.h"
#include "ledger/fixture.h"
#include "ledger/layout.h"

namespace ttmem::ledger {
namespace {

struct Edit {
  uint16_t place;  // Among the words in use.
  uint8_t within;
  uint8_t width;  // 255 truncates the file there.
  std::array<char, 8> bytes;
};

struct Original {
  Original() : file(open((folder.path() + "/subject").c_str(), O_RDWR | O_CREAT, 0600)) {
    const auto writer = Writer::Create({folder.path(), "", layout::kMinBlocks});
    WriteStory(*writer);
    const Fd made(open(writer->path().c_str(), O_RDONLY));
    words.resize(lseek(made.get(), 0, SEEK_END) / sizeof(uint64_t));
    if (pread(made.get(), words.data(), words.size() * sizeof(uint64_t), 0) <= 0) std::abort();
    for (size_t i = 1; i < words.size(); ++i) {
      if (words[i - 1] != 0 || words[i] != 0) places.push_back(static_cast<off_t>(i * sizeof(uint64_t)));
    }
  }

  void Restore() const {
    if (pwrite(file.get(), words.data(), words.size() * sizeof(uint64_t), 0) <= 0) std::abort();
  }

  void Apply(std::span<const Edit> edits) const {
    for (const Edit& edit : edits) {
      const off_t offset = places[edit.place % places.size()] + edit.within % 8;
      const auto result = edit.width == 255
                              ? ftruncate(file.get(), offset)
                              : pwrite(file.get(), edit.bytes.data(), edit.width % 8 + 1, offset);
      if (result < 0) std::abort();
    }
  }

  ScratchFolder folder;
  Fd file;
  std::vector<uint64_t> words;
  std::vector<off_t> places;
};

void Try(std::span<const Edit> edits) {
  static const Original original;
  original.Restore();
  original.Apply(edits.first(edits.size() / 2));
  try {
    Reader reader = Reader::Open(original.folder.path() + "/subject");
    [&]() noexcept {  // Only Open() may throw.
      ReadEverything(reader);
      original.Apply(edits.subspan(edits.size() / 2));
      ReadEverything(reader);
    }();
  } catch (const Error&) {
    return;
  }
}

}  // namespace
}  // namespace ttmem::ledger

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<ttmem::ledger::Edit> edits(size / sizeof(ttmem::ledger::Edit));
  if (!edits.empty()) std::memcpy(edits.data(), data, edits.size() * sizeof edits[0]);
  ttmem::ledger::Try(edits);
  return 0;
}
