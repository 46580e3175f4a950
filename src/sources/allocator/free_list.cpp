#include "sources/allocator/free_list.h"

#include <bit>
#include <cstring>
#include <utility>

namespace ttmem::allocator {
namespace {

enum Column : uint8_t { kAddress, kSize, kPrevious, kNext, kAllocated, kInUse, kColumns };
constexpr size_t ItemSize(size_t column) { return column < kAllocated ? kWord : 1; }
constexpr Word kNoBlock = ~Word{0};
constexpr Bytes kLargestBank = Bytes{1} << 40, kLargestAlignment = 1 << 20;

struct Header {
  Word vtable, capacity, base, minimum, alignment, shrunk;
  std::array<Word, 2> lowest_taken;
  struct Vector {
    Address begin, end, room;
  };
  std::array<Vector, kColumns> vectors;
};
static_assert(offsetof(Header, vectors) == FreeList::kVectors);

// The six columns one after another, and then the header.
class Image {
 public:
  Image(const std::byte* bytes, size_t slots) : bytes_(bytes), slots_(slots) {}

  Word At(Column column, size_t slot) const {
    if (column >= kAllocated)
      return static_cast<Word>(bytes_[(kAllocated * kWord + column - kAllocated) * slots_ + slot]);
    Word word = 0;
    std::memcpy(&word, bytes_ + (column * slots_ + slot) * kWord, kWord);
    return word;
  }

  std::optional<Blocks> Decode(const Header& header) const {
    if (std::max({header.capacity, header.base, header.shrunk}) > kLargestBank ||
        !std::has_single_bit(header.alignment) || header.alignment > kLargestAlignment ||
        header.base % header.alignment != 0)
      return std::nullopt;
    size_t in_use = 0;
    Word first = kNoBlock;
    for (size_t slot = 0; slot < slots_; ++slot) {
      if (At(kInUse, slot) > 1 || At(kAllocated, slot) > At(kInUse, slot)) return std::nullopt;
      in_use += At(kInUse, slot);
      if (At(kInUse, slot) == 1 && At(kPrevious, slot) == kNoBlock) first = slot;
    }

    const Bytes top = header.shrunk + header.capacity;
    Blocks blocks{{header.base + header.shrunk, header.base + top}, static_cast<uint32_t>(header.alignment)};
    blocks.taken.reserve(in_use);
    Bytes reached = header.shrunk;
    bool after_hole = false;
    for (Word slot = first, previous = kNoBlock; slot != kNoBlock; previous = slot, slot = At(kNext, slot)) {
      if (slot >= slots_ || in_use-- == 0 || At(kInUse, slot) == 0 || At(kPrevious, slot) != previous)
        return std::nullopt;
      const Bytes size = At(kSize, slot);
      const bool hole = At(kAllocated, slot) == 0;
      if (At(kAddress, slot) != reached || size > top - reached) return std::nullopt;
      if (hole ? after_hole : size == 0 || (size & (header.alignment - 1)) != 0) return std::nullopt;
      if (hole) {
        blocks.largest_free = std::max(blocks.largest_free, size);
      } else {
        blocks.used += size;
        blocks.taken.push_back({header.base + reached, header.base + reached + size});
      }
      reached += size;
      after_hole = hole;
    }
    return in_use == 0 && reached == top ? std::optional(std::move(blocks)) : std::nullopt;
  }

 private:
  const std::byte* bytes_;
  size_t slots_;
};

bool HaveOneShape(const Header& a, Header b) {
  b.lowest_taken = a.lowest_taken;
  return std::memcmp(&a, &b, sizeof a) == 0;
}

}  // namespace

// Most lists are at rest, and then the last good copy serves as the second.
bool FreeList::IsUnchanged(View& view) const {
  const auto copy = std::make_unique_for_overwrite<std::byte[]>(image_.size());
  return view.Read(extents_, copy.get()) && std::memcmp(copy.get(), image_.data(), image_.size()) == 0;
}

FreeList::Outcome FreeList::Read(View& view, size_t most_slots) {
  if (std::exchange(resting_, false) && slots_ <= most_slots && IsUnchanged(view)) {
    resting_ = true;
    return Outcome::kRead;
  }
  Header header{};
  const Extent own{address_, sizeof header};
  if (!view.Read({&own, 1}, reinterpret_cast<std::byte*>(&header))) return Outcome::kUnmapped;
  const size_t slots = header.vectors[kInUse].end - header.vectors[kInUse].begin;
  if (header.vtable != vtable_ || slots == 0 || slots > most_slots) return Outcome::kInvalid;

  std::array<Extent, 2 * (kColumns + 1)> twice;
  size_t size = sizeof header;
  for (size_t column = 0; column < kColumns; ++column) {
    const auto& [begin, end, room] = header.vectors[column];
    if (end < begin || end - begin != slots * ItemSize(column) || room < end) return Outcome::kInvalid;
    if (!view.IsHeap(begin)) return Outcome::kUnmapped;
    twice[column] = twice[kColumns + 1 + column] = {begin, end - begin};
    size += end - begin;
  }
  twice[kColumns] = twice.back() = own;

  const auto copies = std::make_unique_for_overwrite<std::byte[]>(2 * size);
  const std::byte* const first = copies.get();
  if (!view.Read(twice, copies.get())) return Outcome::kUnmapped;
  Header copied{};
  std::memcpy(&copied, first + size - sizeof copied, sizeof copied);
  if (!HaveOneShape(header, copied) || std::memcmp(first, first + size, size) != 0) return Outcome::kChanged;

  resting_ = image_.size() == size && std::memcmp(first, image_.data(), size) == 0;
  if (resting_) return Outcome::kRead;

  std::optional<Blocks> blocks = Image(first, slots).Decode(header);
  if (!blocks) return Outcome::kInvalid;
  blocks_ = std::make_shared<const Blocks>(std::move(*blocks));
  image_.assign(first, first + size);
  extents_.assign(twice.begin(), twice.begin() + kColumns + 1);
  slots_ = slots;
  return Outcome::kRead;
}

}  // namespace ttmem::allocator
