// Finds the sites whose memory keeps growing, or has been held for long.
#pragma once

#include "analysis/holders.h"
#include "model/run.h"

namespace ttmem {

struct Leak {
  enum class Reason : uint8_t { kGrowing, kOld };
  Reason reason = Reason::kGrowing;
  const Job* job = nullptr;
  Kind kind = Kind::kDram;
  Holder holder;                           // What it holds, or held before the job let go of everything.
  std::optional<double> bytes_per_second;  // If it is growing.
  std::optional<Nanos> oldest_age;         // If it is old.
  bool may_be_load = false;                // The job did next to no work while it grew.
  std::shared_ptr<const Site> own_site;    // The holder's, if it grows under many scopes and so has none.
};
std::string_view Name(Leak::Reason reason);

struct LeakSearch {
  std::vector<Leak> leaks;  // Growing sites first, then those with old buffers; each largest first.
  // Why a leak could have been missed, beyond what is missing from the run's figures.
  std::vector<std::string> doubts;
  bool certain = true;  // There is no such reason of either sort.
};

LeakSearch FindLeaks(const Run& run, const Grouping& grouping = {},
                     std::optional<Nanos> older_than = std::nullopt);

}  // namespace ttmem
