// Many hosts at one moment, as their Prometheus knows them.
#pragma once

#include "model/memory.h"

namespace ttmem {

struct FleetHost {
  std::string instance, name;  // Prometheus's name for it, and its own.
  bool up = true;
  std::optional<uint64_t> chips;
  std::vector<std::string> free_chips;
  std::optional<Bytes> dram_used_bytes, dram_capacity_bytes;  // Over the chips that they are known for.
};

struct FleetUser {
  std::string name;
  uint64_t chips = 0;
  std::optional<Bytes> dram_used_bytes;
};

struct FleetFailure {
  std::string instance, verdict;
  uint64_t count = 0;
  Nanos last_unix = 0;  // Of the scrape that saw the last one.
};

struct Fleet {
  Nanos unix_time = 0, period = 0;     // Failures are those of the period before that time.
  std::vector<FleetHost> hosts;        // All, by instance.
  std::vector<FleetUser> users;        // Most DRAM first.
  std::vector<FleetFailure> failures;  // Newest first.
  bool more_users = false, more_failures = false;
};

}  // namespace ttmem
