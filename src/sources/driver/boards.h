// What follows from a board's name and id: the driver itself knows no capacity, and no remote chip.
#pragma once

#include "sources/source.h"

namespace ttmem {

// What does not change while a chip stays on the bus. Any part may be missing.
struct BoardFacts {
  std::string arch, card_type, firmware;
  std::optional<uint64_t> board_id, asic_id;
};

constexpr uint64_t BoardCode(uint64_t board_id) { return board_id >> 36 & 0xfffff; }
// The name that `tt_card_type` gives a board code; empty if the code is not known.
std::string CardType(uint64_t board_code);

ChipSighting DescribeChip(const BoardFacts& facts);
// Whether UMD may call the chip by this id while it has an Ethernet link. `place` is among its board's PCIe
// chips.
bool IsLinkedId(const BoardFacts& facts, uint64_t place, uint64_t unique_id);
// The second chip of an n300, if the board's id is known.
std::optional<ChipSighting> DescribeRemoteChip(const BoardFacts& facts);

}  // namespace ttmem
