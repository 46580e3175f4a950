#include "cli/wait/sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace ttmem {
namespace {

using Group = std::vector<size_t>;  // Indexes into Family::boards.
using Groups = std::vector<Group>;

// The boards of one kind that the command could open.
struct Family {
  std::string name;
  int64_t chips_per_board = 1;
  std::vector<Board> boards;
};

// tt-metal does not tell the variants of a card apart, such as p150a and p150b.
std::string FamilyName(const std::string& board) {
  return board.starts_with('p') ? board.substr(0, 4) : board;
}

// The numbers of chips for which tt-metal has a mesh graph. Empty where it takes any.
std::vector<int64_t> MeshSizes(const std::string& family) {
  if (family == "p100") return {1};
  if (family == "p150") return {1, 2, 4, 8};
  if (family == "p300") return {2, 4};
  return {};
}

// The chips of a p300 share its id. Those that have told none are paired in the order of their addresses.
std::vector<Board> FindBoards(const std::vector<Slot>& slots) {
  std::vector<Board> boards;
  std::map<std::string, size_t> halves;
  for (size_t index = 0; index < slots.size(); ++index) {
    const Slot& slot = slots[index];
    if (!slot.identified) continue;
    if (FamilyName(slot.board) == "p300") {
      if (const auto half = halves.extract(slot.board_id)) {
        boards[half.mapped()].push_back(index);
        continue;
      }
      halves[slot.board_id] = boards.size();
    }
    boards.push_back({index});
  }
  return boards;
}

// A Galaxy's bus numbers give each chip's tray and its place there, from 1 to 8, in two rows of four.
constexpr uint32_t kTrayMask = 0xc0, kTrayRows = 2, kTrayColumns = 4;

bool IsOnTray(const Slot& slot) {
  const uint32_t place = PciBus(slot.pci_address).value_or(0) & ~kTrayMask;
  return place >= 1 && place <= kTrayRows * kTrayColumns;
}

// The buses of each rectangle of this many chips. Those that leave the larger ones whole come first.
std::vector<std::vector<uint32_t>> GalaxyRectangles(size_t chips) {
  struct Shape {
    uint32_t rows, columns;
  };
  // tt-metal makes no mesh of a row of three.
  constexpr Shape kShapes[] = {{1, 2}, {2, 1}, {2, 2}, {1, 4}, {2, 3}, {2, 4}};
  // These trays are neighbours on Wormhole and Blackhole alike.
  const std::vector<std::vector<uint32_t>> spans = {
      {0x00}, {0x40}, {0x80}, {0xc0}, {0x00, 0xc0}, {0x40, 0x80}, {0x00, 0x40, 0x80, 0xc0}};
  std::vector<std::vector<uint32_t>> rectangles;
  const auto add = [&](const std::vector<uint32_t>& trays, Shape shape, uint32_t corner) {
    std::vector<uint32_t>& buses = rectangles.emplace_back();
    for (const uint32_t tray : trays) {
      for (uint32_t cell = 0; cell < shape.rows * shape.columns; ++cell)
        buses.push_back(tray + 1 + corner + cell / shape.columns * kTrayColumns + cell % shape.columns);
    }
  };
  for (const bool aligned : {true, false}) {
    for (const Shape shape : kShapes) {
      const uint32_t area = shape.rows * shape.columns;
      for (const auto& trays : spans) {
        if (area * trays.size() != chips || (trays.size() > 1 && area < kTrayRows * kTrayColumns)) continue;
        for (uint32_t row = 0; row + shape.rows <= kTrayRows; ++row) {
          for (uint32_t column = 0; column + shape.columns <= kTrayColumns; ++column) {
            if ((column % shape.columns == 0) == aligned) add(trays, shape, row * kTrayColumns + column);
          }
        }
      }
    }
  }
  return rectangles;
}

class Planner {
 public:
  Planner(const std::vector<Slot>& slots, const ChipRequest& request) : slots_(slots), request_(request) {}

  Plan Make() && {
    const std::vector<Family> families = FindFamilies();
    for (const Family& family : families) AddChoices(family);
    if (families.size() > 1) plan_.obstacles.emplace_back("tt-metal does not mix kinds of board");
    std::stable_sort(plan_.choices.begin(), plan_.choices.end(),
                     [](const Choice& a, const Choice& b) { return a.chips < b.chips; });
    return std::move(plan_);
  }

 private:
  std::vector<Family> FindFamilies() {
    std::vector<Family> families;
    for (Board& board : FindBoards(slots_)) {
      std::erase_if(board, [&](size_t index) { return !slots_[index].reachable(); });
      if (board.empty()) continue;
      const Slot& first = slots_[board[0]];
      const Family kind{FamilyName(first.board), first.chips * static_cast<int64_t>(board.size())};
      if (kind.name == "p300" && board.size() < 2 && !request_.own_mesh_graph) {
        plan_.obstacles.push_back("the p300 at " + first.pci_address + " lacks its other chip");
        continue;
      }
      const auto known = std::find_if(families.begin(), families.end(), [&](const Family& family) {
        return family.name == kind.name && family.chips_per_board == kind.chips_per_board;
      });
      (known != families.end() ? *known : families.emplace_back(kind)).boards.push_back(std::move(board));
    }
    return families;
  }

  // Those that the command cannot open count too, since the links may lead through them.
  size_t BoardsOnHost(const Family& family) const {
    return std::ranges::count(FindBoards(slots_), family.name,
                              [&](const Board& board) { return FamilyName(slots_[board[0]].board); });
  }

  // The fewest boards that will do.
  void AddChoices(const Family& family) {
    const std::vector<int64_t> sizes =
        request_.own_mesh_graph ? std::vector<int64_t>() : MeshSizes(family.name);
    std::string obstacle;
    for (size_t take = 1; take <= family.boards.size(); ++take) {
      const int64_t chips = family.chips_per_board * static_cast<int64_t>(take);
      if (chips < request_.chips) continue;
      if (!sizes.empty() && std::count(sizes.begin(), sizes.end(), chips) == 0) {
        if (obstacle.empty()) obstacle = SizesText(family.name, sizes);
        continue;
      }
      const std::optional<Groups> linked = take == 1 ? std::nullopt : LinkedGroups(family, take);
      if (!linked) {
        plan_.choices.push_back({family.boards, take, chips, take > 1 && take < BoardsOnHost(family)});
        return;
      }
      for (const Group& group : *linked) {
        Choice& choice = plan_.choices.emplace_back(Choice{.take = take, .chips = chips});
        for (const size_t board : group) choice.boards.push_back(family.boards[board]);
      }
      if (!linked->empty()) return;
      obstacle = fmt::format("too few of the {} chips are linked to each other", family.name);
    }
    if (!obstacle.empty()) plan_.obstacles.push_back(obstacle);
  }

  static std::string SizesText(const std::string& family, const std::vector<int64_t>& sizes) {
    std::string list;
    for (const int64_t size : sizes)
      list += (list.empty() ? "" : size == sizes.back() ? " or " : ", ") + std::to_string(size);
    return fmt::format("tt-metal opens {} of a {}'s chips at a time, unless TT_MESH_GRAPH_DESC_PATH is set",
                       list, family);
  }

  // None if the links are not known.
  std::optional<Groups> LinkedGroups(const Family& family, size_t take) const {
    if (family.name.starts_with("galaxy") && std::all_of(slots_.begin(), slots_.end(), IsOnTray))
      return GalaxyGroups(family, take);
    if (request_.cabling) return CabledGroups(family, take, *request_.cabling);
    if (family.name == "n300" && IsT3000()) return T3000Groups(family, take);
    return std::nullopt;
  }

  // The group of the boards whose first slots have these keys; none if one is missing.
  std::optional<Group> GroupOf(const Family& family, const auto& keys, const auto& key_of_slot) const {
    Group group;
    for (size_t board = 0; board < family.boards.size(); ++board) {
      if (std::count(keys.begin(), keys.end(), key_of_slot(family.boards[board][0]))) group.push_back(board);
    }
    return group.size() == keys.size() ? std::optional(group) : std::nullopt;
  }

  Groups GalaxyGroups(const Family& family, size_t take) const {
    Groups groups;
    for (const std::vector<uint32_t>& buses : GalaxyRectangles(take)) {
      const auto group =
          GroupOf(family, buses, [&](size_t slot) { return PciBus(slots_[slot].pci_address); });
      if (group) groups.push_back(*group);
    }
    return groups;
  }

  bool IsT3000() const {
    return slots_.size() == 4 &&
           std::all_of(slots_.begin(), slots_.end(), [](const Slot& slot) { return slot.chips == 2; });
  }

  // Its four boards make a ring, so any three are linked. The first two are neighbours, and so are the last
  // two; which of the others are depends on the machine.
  std::optional<Groups> T3000Groups(const Family& family, size_t take) const {
    Groups groups;
    if (take == 2) {
      for (const std::array<size_t, 2> pair : {std::array<size_t, 2>{0, 1}, {2, 3}}) {
        if (const auto group = GroupOf(family, pair, std::identity())) groups.push_back(*group);
      }
      return groups.empty() ? std::nullopt : std::optional(groups);
    }
    for (size_t spare = family.boards.size() + 1; spare-- > 0;) {
      Group group;
      for (size_t board = 0; board < family.boards.size(); ++board) {
        if (board != spare) group.push_back(board);
      }
      if (group.size() == take) groups.push_back(std::move(group));
    }
    return groups;
  }

  // Grows each connected group by a neighbour at a time. Those with most links among them come first.
  Groups CabledGroups(const Family& family, size_t take, const Cabling& cabling) const {
    constexpr size_t kMostGroups = 4096;  // More than any twelve boards make.
    const size_t count = family.boards.size();
    std::vector<std::vector<bool>> linked(count, std::vector<bool>(count));
    for (size_t a = 0; a < count; ++a) {
      for (size_t b = 0; b < count; ++b) {
        for (const size_t from : family.boards[a]) {
          for (const size_t to : family.boards[b]) {
            if (a != b && cabling.Links(slots_[from], slots_[to])) linked[a][b] = true;
          }
        }
      }
    }
    std::map<Group, int64_t> links = {{Group(), 0}};  // Within each group.
    for (size_t size = 0; size < take; ++size) {
      for (const auto& [group, within] : std::exchange(links, {})) {
        for (size_t next = 0; next < count && links.size() < kMostGroups; ++next) {
          const auto more =
              std::count_if(group.begin(), group.end(), [&](size_t in) { return linked[in][next]; });
          if ((more == 0 && size > 0) || std::binary_search(group.begin(), group.end(), next)) continue;
          Group larger = group;
          larger.insert(std::lower_bound(larger.begin(), larger.end(), next), next);
          links[std::move(larger)] = within + more;
        }
      }
    }
    Groups groups;
    for (const auto& [group, within] : links) groups.push_back(group);
    std::stable_sort(groups.begin(), groups.end(),
                     [&](auto& a, auto& b) { return links.at(a) > links.at(b); });
    return groups;
  }

  const std::vector<Slot>& slots_;
  const ChipRequest& request_;
  Plan plan_;
};

}  // namespace

Plan PlanChoices(const std::vector<Slot>& slots, const ChipRequest& request) {
  return Planner(slots, request).Make();
}

}  // namespace ttmem
