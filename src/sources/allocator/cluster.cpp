#include "sources/allocator/cluster.h"

#include <algorithm>
#include <set>

#include "sources/allocator/search.h"

namespace ttmem::allocator {
namespace {

// The descriptor's maps from a logical id. That of PCI addresses moves, and older releases lack it.
constexpr size_t kDeviceNumbers = 0xd8, kBoardTypes = 0x1b8, kArchitectures = 0x228, kUniqueIds = 0x260;
constexpr size_t kLargestDescriptor = 0x480;
constexpr size_t kMapFirst = 0x10, kNodeKey = 8, kNodeInt = 12, kNodeWord = 16;
constexpr int32_t kMostChips = 256;

// As UMD numbers and names them.
constexpr std::string_view kArchNames[] = {"", "", "wormhole_b0", "blackhole", "quasar"};
constexpr std::string_view kBoardNames[] = {"",     "",     "", "n150", "n300",         "p100",
                                            "p150", "p300", "", "ubb",  "ubb_blackhole"};

std::string NameIn(std::span<const std::string_view> names, int32_t number) {
  return std::string(number >= 0 && number < std::ssize(names) ? names[number] : "");
}

using Nodes = std::map<int32_t, Address>;

// Empty unless a whole map with chips for its keys lies there.
Nodes NodesOf(View& view, Address map) {
  const Word count = view.At(map + kMapCount);
  if (!IsLoadFactor(view.At(map + kMapLoadFactor)) || count > kMostChips) return {};
  Nodes nodes;
  for (Address node = view.Follow(map + kMapFirst); node != 0; node = view.Follow(node)) {
    const int32_t id = view.IntAt(node + kNodeKey);
    if (id < 0 || id >= kMostChips || !nodes.emplace(id, node).second) return {};
  }
  return nodes.size() == count ? nodes : Nodes();
}

// Empty unless the std::string there is one, so that no other text of the job's gets out.
std::string PciAddressAt(View& view, Address string) {
  constexpr std::string_view kForm = "0000:00:00.0";
  const Address text = string + 2 * kWord;
  if (view.At(string) != text || view.At(string + kWord) != kForm.size()) return "";
  std::string address;
  for (const char form : kForm) {
    const auto given = static_cast<char>(view.ByteAt(text + address.size()));
    if (form == '0' ? std::string_view("0123456789abcdef").find(given) == std::string_view::npos
                    : given != form)
      return "";
    address += given;
  }
  return address;
}

Cluster ReadCluster(View& view, Address descriptor) {
  const Nodes ids = NodesOf(view, descriptor + kUniqueIds);
  if (ids.empty()) return {};
  const Nodes architectures = NodesOf(view, descriptor + kArchitectures);
  const Nodes numbers = NodesOf(view, descriptor + kDeviceNumbers);
  const Nodes boards = NodesOf(view, descriptor + kBoardTypes);
  if (numbers.empty()) return {};

  Cluster cluster;
  std::set<uint64_t> distinct;
  for (const auto& [id, node] : architectures) {
    if (!ids.contains(id)) return {};
    JobChip& chip = cluster[id] = {.logical_id = id,
                                   .unique_id = view.At(ids.at(id) + kNodeWord),
                                   .arch = NameIn(kArchNames, view.IntAt(node + kNodeInt)),
                                   .remote = !numbers.contains(id)};
    if (chip.arch.empty() || !distinct.insert(*chip.unique_id).second) return {};
    if (!chip.remote) chip.device = view.IntAt(numbers.at(id) + kNodeInt);
    if (boards.contains(id)) chip.board = NameIn(kBoardNames, view.IntAt(boards.at(id) + kNodeInt));
  }
  for (size_t offset = kUniqueIds + kMapSize; offset < kLargestDescriptor; offset += kWord) {
    for (const auto& [id, node] : NodesOf(view, descriptor + offset)) {
      const auto chip = cluster.find(id);
      if (chip != cluster.end() && chip->second.pci_address.empty())
        chip->second.pci_address = PciAddressAt(view, node + kNodeWord);
    }
  }
  return cluster;
}

bool Agree(const Cluster& a, const Cluster& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) {
    return x.first == y.first && x.second.unique_id == y.second.unique_id;
  });
}

}  // namespace

Cluster FindCluster(View& view, const Extent& roots) {
  const auto begins_with_maps = [](std::span<const Word> words) {
    return std::ranges::all_of(std::array{size_t{0}, kMapSize, 2 * kMapSize, kDeviceNumbers},
                               [&](size_t map) {
                                 const size_t place = (map + kMapLoadFactor) / kWord;
                                 return place < words.size() && IsLoadFactor(words[place]);
                               });
  };
  Cluster cluster;
  for (const Address descriptor : FindNearest(view, roots, begins_with_maps, [&](Address candidate) {
         return !ReadCluster(view, candidate).empty();
       })) {
    Cluster another = ReadCluster(view, descriptor);
    if (!cluster.empty() && !Agree(cluster, another)) return {};
    cluster = std::move(another);
  }
  return cluster;
}

}  // namespace ttmem::allocator
