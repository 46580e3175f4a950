#include "cli/wait/cabling.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "mock/descriptor.h"

namespace ttmem {
namespace {

template <typename T>
std::optional<T> OfChip(const YAML::Node& map, int id) {
  return map && map[id] ? std::optional(map[id].as<T>()) : std::nullopt;
}

// A board is a list of maps with one entry each.
std::vector<int> ChipsOf(const YAML::Node& board) {
  for (const YAML::Node& entry : board) {
    if (entry["chips"]) return entry["chips"].as<std::vector<int>>();
  }
  return {};
}

}  // namespace

Cabling::Cabling(std::string path) : path_(std::move(path)) {
  try {
    const YAML::Node root = YAML::Load(mock::ReadDescriptor(path_));
    for (const YAML::Node& entry : root["chips_with_mmio"]) {
      const int id = entry.IsMap() && entry.size() > 0 ? entry.begin()->first.as<int>() : entry.as<int>();
      places_[id] = {OfChip<std::string>(root["chip_pci_bdfs"], id),
                     OfChip<uint32_t>(root["chip_to_bus_id"], id), entry.IsMap() ? entry[id].as<int>() : id};
    }
    std::map<int, int> gateways;
    for (const YAML::Node& board : root["boards"]) {
      const std::vector<int> chips = ChipsOf(board);
      const auto local =
          std::find_if(chips.begin(), chips.end(), [&](int id) { return places_.contains(id); });
      for (const int id : chips) {
        if (local != chips.end() && !places_.contains(id)) gateways[id] = *local;
      }
    }
    for (const YAML::Node& link : root["ethernet_connections"]) {
      const auto end = [&](int which) {
        const int id = link[which]["chip"].as<int>();
        return gateways.contains(id) ? gateways[id] : id;
      };
      links_.insert(std::minmax({end(0), end(1)}));
    }
  } catch (const YAML::Exception& error) {
    throw Error(fmt::format("{} is not a cluster descriptor: {}", path_, error.what()));
  }
}

int Cabling::IdOf(const Slot& slot) const {
  for (const auto& [id, place] : places_) {
    if (place.pci_address ? place.pci_address == slot.pci_address
        : place.bus       ? place.bus == PciBus(slot.pci_address)
                          : place.device == slot.device)
      return id;
  }
  throw Error(fmt::format("{} has no chip at {}; is it this host's descriptor?", path_, slot.pci_address));
}

std::optional<uint32_t> PciBus(std::string_view address) {
  const std::vector<std::string_view> parts = Split(address, ':');
  return parts.size() == 3 ? ParseNumber<uint32_t>(parts[1], 16) : std::nullopt;
}

}  // namespace ttmem
