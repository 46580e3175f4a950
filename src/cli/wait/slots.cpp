#include "cli/wait/slots.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "sources/driver/driver_source.h"

namespace ttmem {
namespace {

// The number in each node's name, by the driver's number for its device.
using Nodes = std::map<int32_t, int32_t>;

// A container may be given a node under another name than the host's.
int32_t DeviceBehind(const std::string& root, const std::string& path, int32_t node) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0 || !S_ISCHR(file.st_mode)) return node;
  const auto device = static_cast<int32_t>(minor(file.st_rdev));
  const auto numbers = ReadFile(fmt::format("{}/sys/class/tenstorrent/tenstorrent!{}/dev", root, device), 64);
  return Trim(numbers.value_or("")) == fmt::format("{}:{}", major(file.st_rdev), device) ? device : node;
}

// None if the tree of TTMEM_SYSROOT has no dev/, and so does not tell.
std::optional<Nodes> OpenableNodes() {
  const std::string root = Sysroot(), folder = root + "/dev/tenstorrent/";
  if (access((root + "/dev").c_str(), F_OK) != 0) return std::nullopt;
  Nodes nodes;
  for (const std::string& name : ListFolder(folder).value_or(std::vector<std::string>{})) {
    const auto node = ParseNumber<int32_t>(name);
    // This asks the device control group too, as an open would, but does not wake the chip.
    if (node && faccessat(AT_FDCWD, (folder + name).c_str(), R_OK | W_OK, AT_EACCESS) == 0)
      nodes.emplace(DeviceBehind(root, folder + name, *node), *node);
  }
  return nodes;
}

// UMD reads a number as a place among the nodes that it can open, and its older releases as a node's name.
// An address is given unless both agree, and will go on agreeing.
void Name(std::vector<Slot>& slots, const std::optional<Nodes>& nodes) {
  const auto has_slot = [&](const auto& node) {
    return std::any_of(slots.begin(), slots.end(),
                       [&](const Slot& slot) { return slot.device == node.first; });
  };
  bool places_hold = !nodes || std::all_of(nodes->begin(), nodes->end(), has_slot);
  size_t place = 0;
  for (Slot& slot : slots) {
    if (!slot.device) places_hold = false;  // Its return would move the later ones.
    if (!slot.device || (nodes && !nodes->contains(*slot.device))) continue;
    const int32_t node = nodes ? nodes->at(*slot.device) : *slot.device;
    slot.place = place++;
    slot.name = places_hold && std::cmp_equal(slot.place, node) ? std::to_string(node) : slot.pci_address;
  }
}

Slot MakeSlot(const Chip& chip, const std::vector<Chip>& chips) {
  Slot slot{.pci_address = chip.pci_address,
            .board = chip.board,
            .board_id = chip.board_id,
            .device = chip.device,
            .identified = chip.device && chip.identified(),
            .free = chip.free == true};
  for (const Chip& remote : chips) {
    if (!remote.mock && remote.gateway == chip.id) ++slot.chips;
  }
  if (!chip.identified() && (chip.arch.empty() || chip.arch == "wormhole_b0")) slot.chips = 2;  // An n300?
  return slot;
}

}  // namespace

std::vector<Slot> FindSlots(const Snapshot& snapshot, bool this_host) {
  std::vector<Slot> slots;
  for (const Chip& chip : snapshot.chips) {
    if (!chip.mock && !chip.pci_address.empty()) slots.push_back(MakeSlot(chip, snapshot.chips));
  }
  Name(slots, this_host ? OpenableNodes() : std::nullopt);
  return slots;
}

std::vector<std::string> ResolveVisible(std::string_view value, const std::vector<Slot>& slots) {
  std::vector<std::string> addresses;
  for (const std::string_view untrimmed : Split(value, ',')) {
    const std::string_view word = Trim(untrimmed);
    if (word.empty()) continue;
    const bool is_address = word.find_first_of(":.") != std::string_view::npos;
    const size_t before = addresses.size();
    for (const Slot& slot : slots) {
      const bool openable = !slot.name.empty();
      if (is_address ? (openable || !slot.device) && slot.pci_address.find(word) != std::string::npos
                     : openable && ParseNumber<size_t>(word) == slot.place)
        addresses.push_back(slot.pci_address);
    }
    if (addresses.size() > before) continue;
    throw Error(fmt::format(
        "'{}' in {} is neither a place, from 0, among the {} that can be opened here, nor one's PCI address",
        word, kVisibleDevices,
        Counted(std::count_if(slots.begin(), slots.end(), [](auto& slot) { return !slot.name.empty(); }),
                "device")));
  }
  return addresses;
}

}  // namespace ttmem
