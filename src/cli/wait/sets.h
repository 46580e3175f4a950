// The sets of chips that tt-metal will open as one mesh: whole boards of one kind, as many as it has a mesh
// graph for, and linked where that is known.
#pragma once

#include "cli/wait/cabling.h"

namespace ttmem {

using Board = std::vector<size_t>;  // Indexes of the slots that go together.

// Any `take` of these boards will do.
struct Choice {
  std::vector<Board> boards;
  size_t take = 0;
  int64_t chips = 0;
  bool may_be_unlinked = false;
};

struct ChipRequest {
  int64_t chips = 1;
  bool own_mesh_graph = false;  // The command has been given one, so tt-metal needs none of its own.
  std::optional<Cabling> cabling;
};

struct Plan {
  std::vector<Choice> choices;         // Of reachable slots, free or not. The best come first.
  std::vector<std::string> obstacles;  // What ruled others out, for the user.
};
Plan PlanChoices(const std::vector<Slot>& slots, const ChipRequest& request);

}  // namespace ttmem
