// For fuzzers. Random bytes would never get past the header, so an input is a list of edits to a sound
// ledger.
#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <cstring>

#include "base/fd.h"
#include "ledger/fixture.h"
#include "ledger/layout.h"

namespace ttmem::ledger {

struct Edit {
  uint16_t place;  // Among the words in use.
  uint8_t within;
  uint8_t width;  // 255 truncates the file there.
  std::array<char, 8> bytes;
};

inline std::vector<Edit> ToEdits(const uint8_t* data, size_t size) {
  std::vector<Edit> edits(size / sizeof(Edit));
  if (!edits.empty()) std::memcpy(edits.data(), data, edits.size() * sizeof(Edit));
  return edits;
}

// The only ledger in a folder of its own. It holds what WriteStory() writes.
class EditedLedger {
 public:
  EditedLedger() : file_(open(path().c_str(), O_RDWR | O_CREAT, 0600)) {
    const auto writer = Writer::Create({folder(), "", layout::kMinBlocks});
    WriteStory(*writer);
    const Fd made(open(writer->path().c_str(), O_RDONLY));
    unlink(writer->path().c_str());
    words_.resize(lseek(made.get(), 0, SEEK_END) / sizeof(uint64_t));
    if (pread(made.get(), words_.data(), words_.size() * sizeof(uint64_t), 0) <= 0) std::abort();
    for (size_t i = 1; i < words_.size(); ++i) {
      if (words_[i - 1] != 0 || words_[i] != 0) places_.push_back(static_cast<off_t>(i * sizeof(uint64_t)));
    }
  }

  const std::string& folder() const { return folder_.path(); }
  std::string path() const { return folder() + "/" + std::string(kFilePrefix) + "0123456789abcdef"; }

  void Restore() const {
    if (pwrite(file_.get(), words_.data(), words_.size() * sizeof(uint64_t), 0) <= 0) std::abort();
  }

  // Whether readers take its job to be running.
  void SetAlive(bool alive) const { flock(file_.get(), alive ? LOCK_EX : LOCK_UN); }

  void Apply(std::span<const Edit> edits) const {
    for (const Edit& edit : edits) {
      const off_t offset = places_[edit.place % places_.size()] + edit.within % 8;
      const auto result = edit.width == 255
                              ? ftruncate(file_.get(), offset)
                              : pwrite(file_.get(), edit.bytes.data(), edit.width % 8 + 1, offset);
      if (result < 0) std::abort();
    }
  }

 private:
  ScratchFolder folder_{"/dev/shm"};
  Fd file_;
  std::vector<uint64_t> words_;
  std::vector<off_t> places_;
};

}  // namespace ttmem::ledger
