#include "mock/descriptor.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include "base/error.h"
#include "base/files.h"

namespace ttmem::mock {
namespace {

constexpr size_t kMaxDescriptorBytes = 4 << 20;  // A Galaxy's has 30 KiB.

YAML::Node Entry(const std::string& key, const auto& value) {
  YAML::Node map;
  map[key] = value;
  return map;
}

YAML::Node ToYaml(const Harvesting& harvesting) {
  YAML::Node map = Entry("noc_translation", true);
  map["harvest_mask"] = harvesting.tensix;
  map["dram_harvesting_mask"] = harvesting.dram;
  map["eth_harvesting_mask"] = harvesting.ethernet;
  map["pcie_harvesting_mask"] = harvesting.pcie;
  return map;
}

YAML::Node ToYaml(const Cluster::Port& port) {
  YAML::Node map = Entry("chip", port.chip);
  map["chan"] = port.channel;
  return map;
}

// What is wrong with a descriptor, or nothing.
std::string Fault(const YAML::Node& root) {
  const auto is = [](const YAML::Node& node, YAML::NodeType::value type) {
    return node && node.Type() == type;
  };
  if (!root.IsMap() || !is(root["arch"], YAML::NodeType::Map) || root["arch"].size() == 0) {
    return "it lists no chip under 'arch'";
  }
  if (!is(root["chips_with_mmio"], YAML::NodeType::Sequence) || root["chips_with_mmio"].size() == 0) {
    return "it lists no chip under 'chips_with_mmio'";
  }
  for (const auto& chip : root["arch"]) {
    const int id = chip.first.as<int>();
    const auto arch = chip.second.as<std::string>();
    if (arch != "wormhole_b0" && arch != "Wormhole" && arch != "blackhole" && arch != "Blackhole" &&
        arch != "quasar") {
      return fmt::format("chip {} has an unknown 'arch'", id);
    }
  }
  return "";
}

}  // namespace

std::string WriteDescriptor(const Cluster& cluster) {
  YAML::Node root;
  for (const char* key : {"arch", "chips", "chip_unique_ids", "harvesting", "asic_locations"}) {
    root[key] = YAML::Node(YAML::NodeType::Map);
  }
  for (const char* key : {"chips_with_mmio", "boards", "ethernet_connections"}) {
    root[key] = YAML::Node(YAML::NodeType::Sequence);
  }
  for (size_t index = 0; index < cluster.chips.size(); ++index) {
    const Cluster::Chip& chip = cluster.chips[index];
    const std::string id = std::to_string(index);
    root["arch"][id] = std::string(cluster.arch);
    if (chip.position) root["chips"][id] = std::vector{chip.position->x, chip.position->y, 0, 0};
    root["chip_unique_ids"][id] = chip.unique_id;
    root["harvesting"][id] = ToYaml(chip.harvesting);
    if (chip.bus) root["chip_to_bus_id"][id] = fmt::format("{:#06x}", *chip.bus);
    root["asic_locations"][id] = chip.asic_location;
    if (!chip.remote) root["chips_with_mmio"].push_back(Entry(id, index));
  }
  for (const Cluster::Board& board : cluster.boards) {
    root["boards"].push_back(std::vector{Entry("board_id", board.id),
                                         Entry("board_type", std::string(cluster.board_type)),
                                         Entry("chips", board.chips)});
  }
  for (const Cluster::Link& link : cluster.links) {
    root["ethernet_connections"].push_back(std::vector{ToYaml(link.from), ToYaml(link.to)});
  }
  return YAML::Dump(root) + "\n";
}

std::string ReadDescriptor(const std::string& path) {
  const auto refuse = [&](const std::string& fault) {
    return Error(fmt::format("{} is not a cluster descriptor: {}", path, fault));
  };
  const auto text = ReadFile(path, kMaxDescriptorBytes + 1);
  if (!text) throw SystemError(path);
  if (text->size() > kMaxDescriptorBytes) throw refuse("it is larger than 4 MiB");

  try {
    if (const std::string fault = Fault(YAML::Load(*text)); !fault.empty()) throw refuse(fault);
  } catch (const YAML::Exception& error) {
    throw refuse(fmt::format("line {}: {}", error.mark.line + 1, error.msg));
  }
  return *text;
}

}  // namespace ttmem::mock
