#include "ledger/read/view.h"

#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace ttmem::ledger {

bool View::Fault(std::string_view what) {
  if (damage_.empty()) damage_ = what;
  return false;
}

bool View::Holds(uint64_t size) {
  // A sparse file can be of any length for nothing. The allowance is for file systems that compress.
  constexpr uint64_t kAllowance = 64 << 20;
  if (struct stat status{}; size > known_size_ && fstat(fd(), &status) == 0) {
    known_size_ = std::min<uint64_t>(status.st_size, status.st_blocks * 512 + kAllowance);
  }
  return size <= known_size_;
}

bool View::ReadBytes(uint64_t offset, void* into, size_t size) {
  if (offset > layout::kMaxFileBytes) return Fault("an offset lies outside the file");
  for (size_t done = 0; done < size;) {
    const ssize_t got =
        pread(fd(), static_cast<char*>(into) + done, size - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return Fault(got == 0 ? "it is truncated" : "it cannot be read");
    done += got;
  }
  // Pairs with the writer's Publish() and Announce(). A system call orders nothing on AArch64.
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

bool View::ReadBoth(uint64_t offset, std::span<std::byte> first, std::span<std::byte> second) {
  const std::array<iovec, 2> parts = {{{first.data(), first.size()}, {second.data(), second.size()}}};
  if (!first.empty() && offset <= layout::kMaxFileBytes &&
      preadv(fd(), parts.data(), parts.size(), static_cast<off_t>(offset)) ==
          std::ssize(first) + std::ssize(second)) {
    std::atomic_thread_fence(std::memory_order_acquire);
    return true;
  }
  return ReadBytes(offset, first.data(), first.size()) &&
         ReadBytes(offset + first.size(), second.data(), second.size());
}

std::string View::ReadBlob(StringId id) {
  const uint64_t offset = id * layout::kBlobAlignment;
  // Most strings are short enough to come with their header, in one read.
  struct {
    layout::Blob blob;
    std::array<char, 120> text;
  } start{};
  if (id == 0) return {};
  const size_t ahead = Holds(offset + sizeof start) ? start.text.size() : 0;
  if (!ReadBytes(offset, &start, sizeof start.blob + ahead)) return {};
  if (start.blob.id != id || start.blob.size > layout::kMaxBlobBytes) {
    Fault("a string is malformed");
    return {};
  }
  if (start.blob.size <= ahead) return {start.text.data(), start.blob.size};
  std::string text(start.blob.size, '\0');
  if (!ReadBytes(offset + sizeof start.blob, text.data(), text.size())) return {};
  return text;
}

}  // namespace ttmem::ledger
