#pragma once

#include <sys/types.h>

#include <array>
#include <string>

#include "base/fd.h"
#include "ledger/layout.h"
#include "ledger/write/sync.h"

namespace ttmem::ledger {

struct Region {
  std::byte* data = nullptr;
  uint64_t offset = 0;
  uint64_t size = 0;
  explicit operator bool() const { return data != nullptr; }
};

// The ledger's file, as a heap that never frees. It keeps no descriptor, which the job might close or hand to
// a child: the first mapping holds the flock for exactly as long as the process image lives.
class File {
 public:
  File() = default;
  File(const File&) = delete;
  ~File();

  static uint64_t FirstSize(uint64_t room);
  // Makes a locked file under a hidden name, with a zeroed header and `room` bytes more. These two return 0
  // or an errno.
  int Create(const std::string& folder, uint64_t room);
  // Shows it to readers.
  int Reveal();

  const std::string& path() const { return path_; }
  layout::Header& header() const { return *reinterpret_cast<layout::Header*>(extents_[0].data); }

  // Zeroed memory that never moves, or nothing if the file cannot grow. Its lock comes after all others.
  Region Allocate(uint64_t size, uint64_t alignment = layout::kCacheLine);
  // The address of an offset that Allocate() gave. Takes no lock.
  std::byte* At(uint64_t offset) const;

  // Tells readers that something other than a buffer has changed.
  void Revise() const { Add(header().pulse.revision, 1); }

 private:
  int Extend(int fd, uint64_t size);
  int ReopenAndExtend(uint64_t size);
  Region Grow(uint64_t size);

  std::string path_;
  std::string hidden_path_;
  Fd hidden_fd_;
  dev_t device_ = 0;
  ino_t inode_ = 0;

  Lock lock_;
  std::array<Region, 2048> extents_;  // Each is one mapping.
  uint32_t extent_count_ = 0;
  uint64_t size_ = 0;
  Region spare_;
  Nanos retry_time_ = 0;  // Set once growth has failed.
};

// The writer's handle on a layout::Array. Any thread may read it; one at a time may add to it.
template <typename T>
class SharedArray {
 public:
  SharedArray(File& file, layout::Array& shared) : file_(file), shared_(shared) {}

  uint32_t size() const { return Load(size_); }
  T& operator[](uint32_t index) const {
    const uint32_t segment = layout::Array::SegmentOf(index);
    return segments_[segment][index - layout::Array::Start(segment)];
  }
  // Ids are indexes plus one. Null for 0, and for one that was never given.
  T* Find(uint32_t id) const { return id - 1 < size() ? &(*this)[id - 1] : nullptr; }

  // Returns the new element's id, or 0 if there is no room.
  [[gnu::cold, gnu::noinline]] uint32_t Append(const T& element) {
    const uint32_t index = size();
    const uint32_t segment = layout::Array::SegmentOf(index);
    if (segment == layout::Array::kSegments) return 0;
    if (segments_[segment] == nullptr) {
      const Region region = file_.Allocate(uint64_t{layout::Array::Length(segment)} * sizeof(T));
      if (!region) return 0;
      segments_[segment] = reinterpret_cast<T*>(region.data);
      shared_.segments[segment] = region.offset;
    }
    (*this)[index] = element;
    Publish(shared_.count, index + 1);
    Publish(size_, index + 1);
    return index + 1;
  }

 private:
  uint32_t size_ = 0;  // A copy, in the cache line that a look-up reads anyway.
  std::array<T*, layout::Array::kSegments> segments_{};
  File& file_;
  layout::Array& shared_;
};

}  // namespace ttmem::ledger
