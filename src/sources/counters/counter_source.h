// Approximate figures for jobs that run without the tracker, from tt-metal's own counter files. Never writes.
#pragma once

#include "sources/source.h"

namespace ttmem {

class CounterSource : public Source {
 public:
  explicit CounterSource(std::string folder) : folder_(std::move(folder)) {}
  void Observe(Observation& seen) override;

 private:
  std::string folder_;
};

}  // namespace ttmem
