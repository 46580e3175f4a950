// Which PCIe chips are linked by Ethernet. The driver does not tell, but UMD's cluster descriptor does.
#pragma once

#include <set>

#include "cli/wait/slots.h"

namespace ttmem {

class Cabling {
 public:
  // Throws an Error unless the file is a cluster descriptor.
  explicit Cabling(std::string path);

  // Directly, or by the remote chips behind them. Throws an Error if the descriptor lacks either.
  bool Links(const Slot& a, const Slot& b) const { return links_.contains(std::minmax({IdOf(a), IdOf(b)})); }

 private:
  // Older descriptors have only the later of these, and a reset can change the last.
  struct Place {
    std::optional<std::string> pci_address;
    std::optional<uint32_t> bus;
    int32_t device = 0;
  };

  int IdOf(const Slot& slot) const;

  std::string path_;
  std::map<int, Place> places_;  // By the descriptor's id.
  std::set<std::pair<int, int>> links_;
};

// The bus of "0000:41:00.0".
std::optional<uint32_t> PciBus(std::string_view address);

}  // namespace ttmem
