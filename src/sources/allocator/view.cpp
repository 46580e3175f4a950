#include "sources/allocator/view.h"

#include <algorithm>

namespace ttmem::allocator {
namespace {

// In bytes. The other costs are given as the bytes that could be copied in the same time, so no look takes
// much more than a second.
constexpr int64_t kBudget = int64_t{1} << 30;
constexpr int64_t kExtentCost = 1024, kWordCost = 128;
constexpr size_t kMostBlocks = 32768, kMostRefused = 65536;
constexpr size_t kLargestBatch = 256 << 10, kWidestGap = 512;
constexpr Address kLowestPointer = 1 << 16, kHighestPointer = Address{1} << 57;

void Append(std::vector<Extent>& extents, const Extent& extent) {
  if (!extents.empty() && extents.back().end() == extent.begin) {
    extents.back().size += extent.size;
  } else {
    extents.push_back(extent);
  }
}

size_t SizeOf(std::span<const Extent> extents) {
  size_t size = 0;
  for (const Extent& extent : extents) size += extent.size;
  return size;
}

}  // namespace

void View::BeginLook() { budget_ = kBudget; }

void View::Refresh() {
  blocks_ = {};
  refused_before_ = std::move(refused_);
  refused_.clear();
  mappings_ = memory_.Mappings();
  heap_.clear();
  readable_.clear();
  for (const Mapping& mapping : mappings_) {
    if (mapping.path.empty()) Append(heap_, mapping.extent);
    Append(readable_, mapping.extent);
  }
  lowest_ = heap_.empty() ? 0 : heap_.front().begin;
  highest_ = heap_.empty() ? 0 : heap_.back().end();
}

const Extent* View::Find(const std::vector<Extent>& extents, Address address) {
  const auto found = std::ranges::upper_bound(extents, address, {}, &Extent::end);
  return found != extents.end() && found->begin <= address ? &*found : nullptr;
}

bool View::IsReadable(const Extent& extent) const {
  const Extent* const around = Find(readable_, extent.begin);
  return around != nullptr && extent.size <= around->end() - extent.begin;
}

bool View::MissedAny() const {
  return std::ranges::any_of(refused_before_, [&](Address address) { return IsHeap(address); });
}

size_t View::Copy(std::span<const Extent> from, std::byte* to) {
  budget_ -= static_cast<int64_t>(SizeOf(from)) + std::ssize(from) * kExtentCost;
  if (budget_ < 0) throw Unreadable(Problem::kNotUnderstood);
  return memory_.Copy(from, to);
}

bool View::Read(std::span<const Extent> from, std::byte* to) {
  if (!std::ranges::all_of(from, [&](const Extent& extent) { return IsReadable(extent); })) return false;
  while (!from.empty()) {
    const std::span<const Extent> part = from.first(std::min(from.size(), Memory::kMostExtents));
    const size_t size = SizeOf(part);
    if (Copy(part, to) != size) return false;
    to += size;
    from = from.subspan(part.size());
  }
  return true;
}

Word View::At(Address address) {
  budget_ -= kWordCost;
  if (budget_ < 0 || blocks_.size() > kMostBlocks) throw Unreadable(Problem::kNotUnderstood);
  const Extent extent{address - address % sizeof(Block), sizeof(Block)};
  if (address % kWord != 0 || !IsReadable(extent)) return 0;
  const auto [block, fresh] = blocks_.try_emplace(extent.begin);
  if (fresh && !Read({&extent, 1}, reinterpret_cast<std::byte*>(block->second.data()))) block->second = {};
  return block->second[address % sizeof(Block) / kWord];
}

Address View::Follow(Address slot) {
  const Word word = At(slot);
  if (IsHeap(word)) return word;
  if (word >= kLowestPointer && word < kHighestPointer && refused_.size() < kMostRefused)
    refused_.push_back(word);
  return 0;
}

std::optional<Extent> View::VectorAt(Address address, size_t item_size, size_t most) {
  const Address begin = Follow(address), end = At(address + kWord);
  if (begin == 0 || end < begin || At(address + 2 * kWord) < end) return std::nullopt;
  if ((end - begin) % item_size != 0 || (end - begin) / item_size > most) return std::nullopt;
  return Extent{begin, end - begin};
}

void View::Sweep(std::span<const Address> addresses, size_t size, const Visitor& visit) {
  std::vector<Extent> runs;
  for (const Address address : addresses) {
    const Extent* const around = Find(readable_, address);
    if (around == nullptr || address % kWord != 0) continue;
    const Address end = address + std::min(size, around->end() - address);
    if (!runs.empty() && runs.back().begin >= around->begin && address <= runs.back().end() + kWidestGap &&
        runs.back().size < kLargestBatch) {
      runs.back().size = end - runs.back().begin;
    } else {
      runs.push_back({address, end - address});
    }
  }
  std::vector<Word> words;
  for (std::span<const Extent> rest = runs; !rest.empty();) {
    size_t count = 0, bytes = 0;
    while (count < std::min(rest.size(), Memory::kMostExtents) && bytes < kLargestBatch)
      bytes += rest[count++].size;
    words.resize(std::max(words.size(), bytes / kWord));
    const size_t copied = Copy(rest.first(count), reinterpret_cast<std::byte*>(words.data()));
    size_t done = 0;
    for (size_t place = 0; done < count && place + rest[done].size <= copied; place += rest[done++].size)
      visit(rest[done].begin, std::span(words).subspan(place / kWord, rest[done].size / kWord));
    rest = rest.subspan(std::min(done + 1, count));  // Past the one that has a hole, if any.
  }
}

void Witnesses::Add(View& view, Address address, size_t words) {
  const Extent extent{address, words * kWord};
  if (words == 0 || !view.IsReadable(extent) || std::ranges::count(extents_, extent) > 0) return;
  if (extents_.size() == 4 * Memory::kMostExtents) throw Unreadable(Problem::kNotUnderstood);
  extents_.push_back(extent);
  for (Address at = address; at < extent.end(); at += kWord) words_.push_back(view.At(at));
}

bool Witnesses::Hold(View& view) const {
  std::vector<Word> now(words_.size());
  return view.Read(extents_, reinterpret_cast<std::byte*>(now.data())) && now == words_;
}

}  // namespace ttmem::allocator
