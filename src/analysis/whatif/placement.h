// Replays a run, with changes, through the model of the allocator.
#pragma once

#include "analysis/whatif/first_fit.h"
#include "analysis/whatif/schedule.h"

namespace ttmem {

struct PlacementQuery {
  std::vector<Kind> kinds;  // The pools of the others are left out.
  bool unbounded = false;   // Each pool is as large as it needs to be.
  StepId until = kNone;     // It stops before this step.
};

struct Placement {
  struct OfPool {
    std::optional<FirstFit> allocator;  // As it was at the end, or at its refusal.
    StepId refused = kNone;             // The pool takes no part after that.
    Bytes needed_bytes_per_bank = 0;    // If it was unbounded: a capacity with which it refuses nothing.
    bool moved = false;                 // A buffer got another address than the recorded one.
  };

  bool refused() const;

  std::vector<OfPool> pools;
  std::optional<int64_t> least_margin;  // Of the launches, if L1 is among the kinds.
  StepId tightest = kNone;
};

// A buffer whose end has changed is freed just before that step.
Placement Place(const Schedule& schedule, const PlacementQuery& query, const Edits& edits = {});

// Whether a replay with no edits has given the recorded addresses. If not, nothing that depends on addresses
// can be claimed of those kinds.
bool IsFaithful(const Schedule& schedule, const Placement& unchanged);

}  // namespace ttmem
