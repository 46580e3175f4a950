// The variables that have a job tracked.
#pragma once

#include <map>
#include <string>

#include "mock/sandbox.h"

namespace ttmem {

struct Tracking {
  bool native = false, no_sites = false, no_counters = false;
  bool uses = false;
  bool past_capacity = false;  // On a mock, the job goes on when a pool is full.
};

// `sandbox` may be null. Throws an Error if the tracker cannot be preloaded.
std::map<std::string, std::string> JobEnvironment(const std::string& run_id, const mock::Sandbox* sandbox,
                                                  const Tracking& tracking);

// For a run that found no job.
std::string WhyNothingWasTracked();

}  // namespace ttmem
