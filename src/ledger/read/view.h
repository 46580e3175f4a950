#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "ledger/layout.h"

namespace ttmem::ledger {

// An untrusted file that may change, grow or shrink at any time. Nothing is used where it lies: it is copied
// first.
//
// A read sees all that the writer stored before anything that an earlier read saw. Within one read there is
// no order, but an aligned word is not torn.
class View {
 public:
  explicit View(std::shared_ptr<const Fd> fd) : fd_(std::move(fd)) {}

  int fd() const { return fd_->get(); }
  const std::shared_ptr<const Fd>& shared_fd() const { return fd_; }
  const std::string& damage() const { return damage_; }
  // Keeps the first fault. Returns false, for the caller to pass on.
  bool Fault(std::string_view what);

  // Whether the file really has this many bytes, so that a count in it cannot make us allocate more.
  bool Holds(uint64_t size);

  bool ReadBytes(uint64_t offset, void* into, size_t size);
  // Two stretches that follow each other in the file, in one read.
  bool ReadBoth(uint64_t offset, std::span<std::byte> first, std::span<std::byte> second);
  template <typename T>
  bool Read(uint64_t offset, T& into) {
    return ReadBytes(offset, &into, sizeof into);
  }
  std::string ReadBlob(StringId id);

 private:
  const std::shared_ptr<const Fd> fd_;
  std::string damage_;
  uint64_t known_size_ = 0;
};

// The reader's handle on a layout::Array.
template <typename T>
class ArrayView {
 public:
  ArrayView(View& view, uint64_t offset) : view_(view), offset_(offset) {}

  // The number of elements now.
  uint32_t Count() {
    uint32_t count = 0;
    if (!view_.Read(offset_, count)) return 0;
    if (count == known_.count) return count;
    // A read of its own, after the count's, finds every segment that the count needs.
    const bool fits =
        count <= layout::Array::Start(layout::Array::kSegments) && view_.Holds(uint64_t{count} * sizeof(T));
    if (!fits) view_.Fault("a table is longer than the file");
    known_.count = fits && view_.Read(offset_, known_) ? count : 0;
    return known_.count;
  }

  // The range lies within the last Count().
  bool Read(uint32_t first, std::span<T> into) {
    while (!into.empty()) {
      const uint32_t segment = layout::Array::SegmentOf(first);
      const uint32_t within = first - layout::Array::Start(segment);
      const size_t count = std::min<size_t>(into.size(), layout::Array::Length(segment) - within);
      const uint64_t start = known_.segments[segment];
      if (start < layout::kOldestHeaderBytes || start > layout::kMaxFileBytes)
        return view_.Fault("a table lies outside the file");
      if (!view_.ReadBytes(start + uint64_t{within} * sizeof(T), into.data(), count * sizeof(T)))
        return false;
      first += count;
      into = into.subspan(count);
    }
    return true;
  }

  std::vector<T> ReadFrom(uint32_t first, size_t most = SIZE_MAX) {
    const uint32_t count = Count();
    std::vector<T> elements(std::min<size_t>(count > first ? count - first : 0, most));
    if (!Read(first, elements)) elements.clear();
    return elements;
  }

  // Ids are indexes plus one.
  std::optional<T> Find(uint32_t id) {
    T element{};
    if (id == 0 || (id > known_.count && id > Count()) || !Read(id - 1, {&element, 1})) return std::nullopt;
    return element;
  }

 private:
  View& view_;
  uint64_t offset_;
  layout::Array known_{};
};

}  // namespace ttmem::ledger
