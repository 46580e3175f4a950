#include "mock/boards.h"

#include <array>

#include "mock/sandbox.h"

namespace ttmem::mock {
namespace {

constexpr std::string_view kWormhole = "wormhole_b0";
constexpr std::string_view kBlackhole = "blackhole";

// UMD reads the kind of board out of its id.
uint64_t BoardId(std::string_view arch, uint64_t product, uint32_t serial) {
  return uint64_t{arch == kWormhole} << 56 | product << 36 | uint64_t{1} << 32 | serial;
}

// Links `width` neighbouring Ethernet channels.
void Connect(Cluster& cluster, Cluster::Port from, Cluster::Port to, int width) {
  for (int i = 0; i < width; ++i) {
    cluster.links.push_back({{from.chip, from.channel + i}, {to.chip, to.channel + i}});
  }
}

Cluster OneChip(std::string_view arch, std::string_view type, uint64_t product, Harvesting harvesting,
                uint32_t serial) {
  const uint64_t id = BoardId(arch, product, serial);
  Cluster cluster{arch, type, {{.unique_id = id, .harvesting = harvesting}}, {{id, {0}}}};
  if (arch == kWormhole) cluster.chips[0].position = {0, 0};
  return cluster;
}

Cluster N150(uint32_t serial) { return OneChip(kWormhole, "n150", 0x18, {.tensix = 0x200}, serial); }
Cluster P100(uint32_t serial) {
  return OneChip(kBlackhole, "p100", 0x43, {0x3000, 0x80, 0x3fff, 0x2}, serial);
}
Cluster P150(uint32_t serial) { return OneChip(kBlackhole, "p150", 0x41, {0x3000, 0, 0x120, 0x2}, serial); }

// An n300 is a chip on PCIe and a remote one behind it. `positions` has those of the first kind, then the
// second.
Cluster N300Boards(const std::vector<Cluster::Position>& positions, uint32_t serial) {
  Cluster cluster{kWormhole, "n300"};
  const int boards = static_cast<int>(positions.size()) / 2;
  for (int chip = 0; chip < 2 * boards; ++chip) {
    const int board = chip % boards;
    const int location = chip / boards;
    cluster.chips.push_back({.unique_id = static_cast<uint64_t>(2 + location) << 32 | (serial + board),
                             .harvesting = {.tensix = 0x201},
                             .asic_location = location,
                             .remote = location == 1,
                             .position = positions[chip]});
  }
  for (int board = 0; board < boards; ++board) {
    cluster.boards.push_back({BoardId(kWormhole, 0x14, serial + board), {board, boards + board}});
    Connect(cluster, {board, 8}, {boards + board, 0}, 2);
  }
  return cluster;
}

Cluster N300(uint32_t serial) { return N300Boards({{0, 0}, {1, 0}}, serial); }

// Four n300s as a 2x4 mesh, with the remote chips at its ends.
Cluster T3000(uint32_t serial) {
  Cluster cluster = N300Boards({{1, 0}, {1, 1}, {2, 0}, {2, 1}, {0, 0}, {0, 1}, {3, 0}, {3, 1}}, serial);
  for (const int chip : {0, 2}) Connect(cluster, {chip, 14}, {chip + 1, 14}, 2);
  for (const int chip : {4, 6}) Connect(cluster, {chip, 6}, {chip + 1, 6}, 2);
  Connect(cluster, {0, 6}, {2, 6}, 2);
  Connect(cluster, {1, 0}, {3, 0}, 2);
  return cluster;
}

Cluster P300(uint32_t serial) {
  const uint64_t id = BoardId(kBlackhole, 0x45, serial);
  Cluster cluster{kBlackhole, "p300", {}, {{id, {0, 1}}}};
  for (const int chip : {0, 1}) {
    cluster.chips.push_back({.unique_id = id << 5 | chip,
                             .harvesting = {0x3000, 0, 0x120, chip == 0 ? 0x2U : 0x1U},
                             .asic_location = chip});
  }
  Connect(cluster, {0, 2}, {1, 8}, 2);
  return cluster;
}

// A Galaxy is a 4x8 mesh of four trays, each of two rows of four chips, mirrored about the middle.
struct GalaxyWiring {
  int width;                     // Channels in a link.
  int west, east, north, south;  // The first channel of each side of a chip, as seen on its tray.
  std::array<int, 4> buses;      // Of the trays, row by row. The runtime tells trays apart by these.
};

void AddTrays(Cluster& cluster, uint64_t board_id, Harvesting harvesting, const GalaxyWiring& wiring) {
  cluster.boards.push_back({board_id, {}});
  for (int chip = 0; chip < 32; ++chip) {
    const int tray = chip / 8;
    const int place = chip % 8;
    cluster.chips.push_back({.unique_id = static_cast<uint64_t>(place + 1) << 56 |
                                          static_cast<uint64_t>(tray) << 48 | (board_id & 0xffff'ffff'ffff),
                             .harvesting = harvesting,
                             .bus = wiring.buses[tray] + place + 1,
                             .asic_location = place + 1});
    cluster.boards[0].chips.push_back(chip);
    if (place % 4 < 3) {
      Connect(cluster, {chip, wiring.east}, {chip + 1, wiring.west}, wiring.width);
    } else if (tray % 2 == 0) {
      Connect(cluster, {chip, wiring.east}, {chip + 8, wiring.east}, wiring.width);
    }
    if (place < 4) {
      Connect(cluster, {chip, wiring.south}, {chip + 4, wiring.north}, wiring.width);
    } else if (tray < 2) {
      Connect(cluster, {chip, wiring.south}, {chip + 16, wiring.south}, wiring.width);
    }
  }
}

Cluster WormholeGalaxy(uint32_t serial) {
  Cluster cluster{kWormhole, "ubb"};
  AddTrays(cluster, BoardId(kWormhole, 0x35, serial), {}, {4, 4, 8, 0, 12, {0xc0, 0x40, 0x00, 0x80}});
  return cluster;
}

Cluster BlackholeGalaxy(uint32_t serial) {
  Cluster cluster{kBlackhole, "ubb_blackhole"};
  AddTrays(cluster, BoardId(kBlackhole, 0x47, serial), {0x2000, 0, 0x120, 0x1},
           {2, 2, 4, 0, 6, {0x00, 0xc0, 0x40, 0x80}});
  return cluster;
}

struct NamedBoard {
  std::string_view name;
  Cluster (*make)(uint32_t serial);
};

constexpr std::array<NamedBoard, 8> kBoards{{
    {"n150", N150},
    {"n300", N300},
    {"t3000", T3000},
    {"galaxy-wormhole", WormholeGalaxy},
    {"p100", P100},
    {"p150", P150},
    {"p300", P300},
    {"galaxy-blackhole", BlackholeGalaxy},
}};

}  // namespace

std::vector<std::string> BoardNames() {
  std::vector<std::string> names;
  names.reserve(kBoards.size());
  for (const NamedBoard& board : kBoards) names.emplace_back(board.name);
  return names;
}

std::optional<Cluster> MakeCluster(std::string_view board, uint32_t serial) {
  for (const NamedBoard& known : kBoards) {
    if (known.name == board) return known.make(serial);
  }
  return std::nullopt;
}

}  // namespace ttmem::mock
