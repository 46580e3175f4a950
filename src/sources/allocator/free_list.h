// Reads one FreeListOpt while its job goes on changing it. The list keeps its blocks in six parallel vectors.
// A read counts only if two copies of them are equal, and the blocks tile the pool.
#pragma once

#include <memory>

#include "model/address_space.h"
#include "sources/allocator/view.h"

namespace ttmem::allocator {

// Per bank.
struct Blocks {
  Range range;
  uint32_t alignment = 0;
  Bytes used = 0, largest_free = 0;
  std::vector<Range> taken;  // By address.
};

class FreeList {
 public:
  // The offset of its vector of addresses. While that has one item, the pool has never been used.
  static constexpr size_t kVectors = 0x40;

  FreeList(Address address, Word vtable) : address_(address), vtable_(vtable) {}

  enum class Outcome : uint8_t {
    kRead,
    kChanged,
    kUnmapped,  // The mappings may have to be listed again.
    kInvalid,   // So is a list whose job was interrupted in the middle of a change.
  };
  // One attempt, on a list of at most `most_slots`.
  Outcome Read(View& view, size_t most_slots);

  // Of the last good read. The pointer stays the same while the list does.
  const std::shared_ptr<const Blocks>& blocks() const { return blocks_; }
  size_t slots() const { return slots_; }

 private:
  bool IsUnchanged(View& view) const;

  Address address_;
  Word vtable_;
  std::vector<std::byte> image_;  // The last good copy,
  std::vector<Extent> extents_;   // and where it came from.
  bool resting_ = false;
  std::shared_ptr<const Blocks> blocks_;
  size_t slots_ = 0;
};

}  // namespace ttmem::allocator
