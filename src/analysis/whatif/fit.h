// Judges a run that was let go on past the capacity of its pools.
#pragma once

#include "model/run.h"

namespace ttmem {

struct Fit {
  enum class Outcome : uint8_t {
    kFits,
    kOver,     // DRAM or a region is too small.
    kRefused,  // It died of a failure that cannot be run past, such as one in L1.
    kFailed,   // It died of something else,
    kUnseen,   // or nobody can tell.
  };
  // On the chip that needs most.
  struct Need {
    std::optional<Bytes> peak_bytes, capacity_bytes;
    std::optional<Bytes> needed_bytes;  // The capacity that it takes, holes included. Never known of L1.
    bool over = false;
  };

  std::optional<bool> fits() const {
    return outcome <= Outcome::kRefused ? std::optional(outcome == Outcome::kFits) : std::nullopt;
  }

  Outcome outcome = Outcome::kUnseen;
  bool whole = false;  // The job got to its end, so it needs no more than this.
  PerKind<Need> needs;
};
std::string_view Name(Fit::Outcome outcome);

bool DiedOfSomethingElse(const Run& run);  // Than device memory.

// Also gives the run's overfull regions their true reach, from which their settings follow.
Fit JudgeFit(Run& run);

}  // namespace ttmem
