// What the runtime needs to know of each board: its chips, what is harvested on them, and how they are
// linked.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ttmem::mock {

// Bit masks of the units that are switched off. Which ones differs from chip to chip; how many does not.
struct Harvesting {
  uint32_t tensix = 0;  // Rows on Wormhole, columns on Blackhole.
  uint32_t dram = 0;
  uint32_t ethernet = 0;
  uint32_t pcie = 0;
};

struct Cluster {
  struct Position {
    int x, y;
  };
  struct Chip {
    uint64_t unique_id;
    Harvesting harvesting;
    std::optional<int> bus;  // Only on a Galaxy, where it tells the tray.
    int asic_location = 0;
    bool remote = false;
    std::optional<Position> position;  // Only where Wormhole's firmware routes by it.
  };
  struct Board {
    uint64_t id;
    std::vector<int> chips;
  };
  struct Port {
    int chip, channel;
  };
  struct Link {
    Port from, to;
  };

  std::string_view arch;
  std::string_view board_type;
  std::vector<Chip> chips;  // By logical id; those on PCIe come first.
  std::vector<Board> boards;
  std::vector<Link> links;
};

// Nothing if there is no such board. All ids derive from `serial`.
std::optional<Cluster> MakeCluster(std::string_view board, uint32_t serial);

}  // namespace ttmem::mock
