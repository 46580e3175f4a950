// Approximate figures for jobs that run without the tracker, from tt-metal's own counter files. Never writes.
#pragma once

#include "sources/counters/slot_writers.h"
#include "sources/driver/driver_source.h"

namespace ttmem {

class CounterSource : public Source {
 public:
  CounterSource(std::string folder, std::shared_ptr<const DriverSource> driver)
      : folder_(std::move(folder)), driver_(std::move(driver)) {}
  void Observe(Observation& seen) override;

 private:
  std::string folder_;
  std::shared_ptr<const DriverSource> driver_;
  SlotWriters writers_;
};

}  // namespace ttmem
