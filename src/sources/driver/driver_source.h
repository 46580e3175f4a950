// The chips, telemetry and holders that the kernel driver shows in sysfs and procfs. It never opens a device,
// since an open raises the chip's power and can obstruct a reset.
#pragma once

#include <memory>

#include "sources/source.h"

namespace ttmem {

// On the command line of ttmem's own telemetry helpers, which are not listed as holders.
constexpr std::string_view kHelperMark = "ttmem-telemetry-helper";

// $TTMEM_SYSROOT, as an absolute prefix for "/sys/...".
std::string Sysroot();

// A PCIe chip with a remote chip behind it.
struct Gateway {
  std::string pci_address;
  uint64_t unique_id = 0, remote_unique_id = 0;
};

struct DriverOptions {
  std::string sysroot;
  Nanos interval = kSecond;  // A snapshot reads the files again if the last reading is about this old.
  bool pcie_rates = true;    // They take two readings, and a third of the files that are read.
};

class DriverSource : public Source {
 public:
  // Reads each chip on threads of its own.
  explicit DriverSource(DriverOptions options);
  ~DriverSource() override;

  void AwaitReadings(Nanos deadline);
  void Observe(Observation& seen) override;
  // Those that are on the bus now.
  std::vector<Gateway> Gateways() const;
  // The PCI address of the chip that has this id while it is linked to another; empty if there is none.
  std::string AddressOfLinked(uint64_t unique_id) const;

 private:
  struct Device;
  struct KnownProcess {
    Identity identity;
    bool helper = false;
    Nanos time = 0;
  };

  void Rescan();
  void Refresh();
  void AddHolders(const Device& device, size_t first_chip, std::map<int32_t, Process>& holders, size_t chips);
  const KnownProcess& Lookup(int32_t pid);

  DriverOptions options_;
  std::string version_, problem_;
  Nanos scan_time_ = 0, observed_time_ = 0;
  // By PCI address, which survives a reset where the device number may not.
  std::map<std::string, std::unique_ptr<Device>> devices_;
  std::map<int32_t, KnownProcess> processes_;
};

}  // namespace ttmem
