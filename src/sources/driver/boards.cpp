#include "sources/driver/boards.h"

#include "base/text.h"
#include "sources/driver/parse.h"

namespace ttmem {
namespace {

struct Board {
  uint64_t code;
  std::string_view card_type;
  bool wormhole;
  uint32_t tensix_cores, dram_gib;
};

constexpr Board kBoards[] = {
    {0x18, "n150", true, 72, 12},
    {0x14, "n300", true, 64, 12},
    {0x35, "galaxy-wormhole", true, 80, 12},
    {0x36, "p100", false, 120, 28},
    {0x43, "p100a", false, 120, 28},
    {0x40, "p150a", false, 120, 32},
    {0x41, "p150b", false, 120, 32},
    {0x42, "p150c", false, 120, 32},
    {0x44, "p300b", false, 120, 32},
    {0x45, "p300a", false, 120, 32},
    {0x46, "p300c", false, 120, 32},
    {0x47, "galaxy-blackhole", false, 130, 32},
    {0x202, "galaxy-blackhole-cf", false, 130, 28},
};
constexpr Bytes kWormholeL1 = 1464 << 10, kBlackholeL1 = 1536 << 10;

// The driver may have no name of its own for a variant of the Galaxy, which the board's id does tell.
const Board* FindBoard(const BoardFacts& facts) {
  const Board* named = nullptr;
  for (const Board& board : kBoards) {
    const bool galaxies = facts.card_type.starts_with("galaxy") && board.card_type.starts_with("galaxy");
    if (galaxies && facts.board_id && BoardCode(*facts.board_id) == board.code) return &board;
    if (board.card_type == facts.card_type) named = &board;
  }
  return named;
}

uint32_t TensixCores(const Board& board, std::string_view firmware) {
  if (!board.card_type.starts_with("p150") || firmware.empty()) return board.tensix_cores;
  // Firmware 19.5 took two columns from the p150. The 80.x series came before 18.x.
  const Version version = ParseVersion(firmware);
  return version < Version{19, 5} || version.first == 80 ? 140 : board.tensix_cores;
}

// UMD's id of an n300's chip: its place on the board, then the board's revision and the end of its id.
uint64_t N300ChipId(uint64_t board_id, bool remote) {
  return uint64_t{remote ? 3u : 2u} << 32 | (board_id >> 32 & 0xf) << 28 | (board_id & 0xfff'ffff);
}

}  // namespace

std::string CardType(uint64_t board_code) {
  for (const Board& board : kBoards) {
    if (board.code == board_code) return std::string(board.card_type);
  }
  return "";
}

ChipSighting DescribeChip(const BoardFacts& facts) {
  ChipSighting chip;
  chip.arch = facts.arch;
  chip.board = facts.card_type;
  chip.board_id = facts.board_id;
  if (const Board* known = FindBoard(facts)) {
    const Board& board = *known;
    chip.board = board.card_type;
    chip.arch = board.wormhole ? "wormhole_b0" : "blackhole";
    chip.capacity_bytes[Kind::kDram] = Bytes{board.dram_gib} << 30;
    chip.capacity_bytes[Kind::kL1] =
        TensixCores(board, facts.firmware) * (board.wormhole ? kWormholeL1 : kBlackholeL1);
  }
  // An Ethernet link changes the id of an n150 or a Blackhole. A job on such a chip is joined by its address.
  if (facts.card_type == "n300") {
    if (facts.board_id) chip.unique_id = N300ChipId(*facts.board_id, false);
  } else {
    chip.unique_id = facts.card_type == "n150" ? facts.board_id : facts.asic_id;
  }
  return chip;
}

bool IsLinkedId(const BoardFacts& facts, uint64_t place, uint64_t unique_id) {
  if (!facts.board_id) return false;
  if (facts.card_type == "n150")
    return static_cast<uint32_t>(unique_id ^ N300ChipId(*facts.board_id, false)) == 0;
  return facts.card_type.starts_with('p') && unique_id == (*facts.board_id << 5) + place;
}

std::optional<ChipSighting> DescribeRemoteChip(const BoardFacts& facts) {
  if (facts.card_type != "n300" || !facts.board_id) return std::nullopt;
  ChipSighting chip = DescribeChip(facts);
  chip.remote = true;
  chip.gateway_unique_id = std::exchange(chip.unique_id, N300ChipId(*facts.board_id, true));
  return chip;
}

}  // namespace ttmem
