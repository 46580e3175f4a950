// The telemetry of remote chips, which only UMD can read. UMD opens the gateway, can hang, and can die of
// SIGBUS, so it runs in child processes: one for each board, so that a bad board hides no other.
#pragma once

#include "sources/umd/remote_chip.h"

namespace ttmem {

// `configured`, or else $TTMEM_UMD_PYTHON, or else python3.
std::string UmdPython(const std::string& configured);

class UmdSource : public Source {
 public:
  UmdSource(std::shared_ptr<const DriverSource> driver, std::string python)
      : driver_(std::move(driver)), python_(std::move(python)) {}

  // Until each remote chip has been read or has failed.
  void AwaitFirstReadings();
  Nanos Poll() override;
  void Observe(Observation& seen) override;

 private:
  std::shared_ptr<const DriverSource> driver_;
  std::string python_;
  std::map<uint64_t, RemoteChip> chips_;  // By unique id.
};

}  // namespace ttmem
