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
};
std::string_view Name(Leak::Reason reason);

// Growing sites first, then those with buffers that have lived for `older_than`; each largest first.
std::vector<Leak> FindLeaks(const Run& run, const Grouping& grouping = {},
                            std::optional<Nanos> older_than = std::nullopt);

}  // namespace ttmem
