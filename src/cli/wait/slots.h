// The host's PCIe chips as the UMD of a command that starts here will see them.
#pragma once

#include "model/snapshot.h"

namespace ttmem {

constexpr const char* kVisibleDevices = "TT_VISIBLE_DEVICES";

// What UMD can be told to open: a PCIe chip, and with it the remote chip behind it.
struct Slot {
  std::string pci_address, board, board_id;
  std::optional<int32_t> device;  // None while it is off the bus.
  int64_t chips = 1;              // Until it is identified, the most that it may have.
  bool identified = false;        // It is on the bus, and has told what it is.
  bool free = false;
  std::string name;     // For TT_VISIBLE_DEVICES. Empty if the command could not open it.
  size_t place = 0;     // Among those that it could.
  bool visible = true;  // As far as the TT_VISIBLE_DEVICES that we were started with goes.

  bool reachable() const { return visible && !name.empty(); }
  // It is being reset, or has not been read yet.
  bool pending() const { return !identified && (device ? reachable() : visible); }
};

// In the order of their addresses. Another host's are all taken to have a node of their own number.
std::vector<Slot> FindSlots(const Snapshot& snapshot, bool this_host);

// The addresses of the slots that UMD would take a value of TT_VISIBLE_DEVICES for. Throws an Error where
// UMD would.
std::vector<std::string> ResolveVisible(std::string_view value, const std::vector<Slot>& slots);

}  // namespace ttmem
