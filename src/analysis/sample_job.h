// Builds the jobs of unit tests.
#pragma once

#include "model/run.h"

namespace ttmem {

// One chip, with one DRAM pool of two banks.
inline Job SampleJob(Bytes base = 1000, Bytes capacity = 1000) {
  Job job;
  job.identity.pid = 4242;
  job.chips.emplace_back();
  job.footprints.emplace_back();
  job.pools.push_back({.chips = {0}, .banks = 2, .base = base, .capacity_bytes_per_bank = capacity});
  return job;
}

inline FactsId AddSite(Job& job, const std::vector<Frame>& frames) {
  job.facts.push_back({.site = {Stack(frames)}});
  return job.facts.size() - 1;
}

inline FactsId AddLine(Job& job, uint32_t line, std::string source = "", std::string file = "/src/model.py") {
  return AddSite(
      job, {{.file = std::move(file), .line = line, .function = "forward", .source = std::move(source)}});
}

inline void AddToPeak(Job& job, FactsId site, Bytes bytes, PoolId pool = 0) {
  job.pools[pool].at_peak.push_back({site, 1, bytes});
  job.pools[pool].peak_bytes += bytes;
}

inline Run RunOf(Job job) {
  Run run;
  run.jobs.push_back(std::move(job));
  return run;
}

}  // namespace ttmem
