// NVIDIA GPUs, through NVML if the host has it.
#pragma once

#include "sources/driver/sampler.h"
#include "sources/source.h"

namespace ttmem {

class NvmlSource : public Source {
 public:
  struct Reading {
    std::vector<Gpu> gpus;
    std::string problem;
    bool absent = false;  // The host has no NVML, so there is no use in asking again.
  };

  // Loads and asks NVML on a thread of its own: its start can take seconds, and a lost GPU can hang a call.
  explicit NvmlSource(Nanos interval);

  void AwaitFirstReading(Nanos deadline) { sampler_.Await(deadline); }
  void Observe(Observation& seen) override;

 private:
  void Refresh();

  Nanos interval_;
  Nanos asked_ = Now();
  std::optional<Nanos> unanswered_since_ = asked_;
  Reading reading_;
  Sampler<Reading> sampler_;
};

}  // namespace ttmem
