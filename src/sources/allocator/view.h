// The only way into a job's memory, which is anyone's data: each read is held to the readable mappings, and
// each look to a budget.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <unordered_map>

#include "sources/allocator/memory.h"

namespace ttmem::allocator {

class View {
 public:
  explicit View(Memory& memory) : memory_(memory) {}

  // Renews the budget. A read past it throws kNotUnderstood.
  void BeginLook();
  // Lists the mappings again, and forgets the words that were read.
  void Refresh();
  const std::vector<Mapping>& mappings() const { return mappings_; }

  // Whether an object could lie there.
  bool IsHeap(Address address) const {
    return address % kWord == 0 && address >= lowest_ && address < highest_ &&
           Find(heap_, address) != nullptr;
  }
  bool IsReadable(const Extent& extent) const;
  // Whether the heap, as it is listed now, has an address that At() or Follow() turned down before that.
  bool MissedAny() const;

  // As it is now, in one system call where that is possible. False unless all of it could be read.
  bool Read(std::span<const Extent> from, std::byte* to);

  // A word, which is kept until the next Refresh(). 0 if it cannot be read.
  Word At(Address address);
  // The pointer there if it leads into the heap, or else 0.
  Address Follow(Address slot);
  int32_t IntAt(Address address) {
    return static_cast<int32_t>(At(address & ~(kWord - 1)) >> address % kWord * 8);
  }
  uint8_t ByteAt(Address address) { return static_cast<uint8_t>(IntAt(address)); }
  // The items of a std::vector on the heap, if that is what lies there and it has at most `most` of them.
  std::optional<Extent> VectorAt(Address address, size_t item_size, size_t most);

  // Visits the `size` bytes at each of these ascending addresses. Windows that lie close are joined.
  using Visitor = std::function<void(Address begin, std::span<const Word> words)>;
  void Sweep(std::span<const Address> addresses, size_t size, const Visitor& visit);

 private:
  using Block = std::array<Word, 64>;

  static const Extent* Find(const std::vector<Extent>& extents, Address address);
  size_t Copy(std::span<const Extent> from, std::byte* to);

  Memory& memory_;
  std::vector<Mapping> mappings_;
  std::vector<Extent> heap_, readable_;  // By address, with neighbours joined.
  Address lowest_ = 0, highest_ = 0;
  std::unordered_map<Address, Block> blocks_;
  std::vector<Address> refused_, refused_before_;
  int64_t budget_ = 0;
};

// The words that a conclusion rests on. While they stay the same, it need not be drawn again.
class Witnesses {
 public:
  // With the values that `view` has given for them.
  void Add(View& view, Address address, size_t words = 1);
  bool Hold(View& view) const;

 private:
  std::vector<Extent> extents_;
  std::vector<Word> words_;
};

}  // namespace ttmem::allocator
