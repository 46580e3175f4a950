// A recorded run as numbered steps, small enough to hold whole, and so to replay many times with changes.
#pragma once

#include <deque>

#include "model/run.h"

namespace ttmem {

using StepId = uint32_t;
using LifeId = uint32_t;
constexpr uint32_t kNone = UINT32_MAX;  // For either.

// A buffer, from the step that allocates it to the one that frees it.
struct Life {
  Bytes address = 0, bytes_per_bank = 0;
  uint32_t pool = 0;  // An index into Schedule::pools.
  StepId begin = 0, end = 0;
  uint32_t facts = 0;  // An index into Schedule::facts: its final ones.

  bool Spans(StepId step) const { return begin <= step && step < end; }
};

struct RunStep {
  static constexpr uint32_t kMostSubjects = 1 << 27;

  uint32_t facts;  // An index into Schedule::facts. Those of an allocation are its buffer's final ones.
  // Of a launch, an index into Schedule::programs. Of a trace's event, its place among its job's. Else a
  // life.
  uint32_t subject : 27;
  uint32_t event : 5;

  EventType type() const { return static_cast<EventType>(event); }
  bool is_use() const { return Event{.type = type()}.is_use(); }
};

// The jobs follow one another, and each ends by freeing what it kept. It points into the run.
struct Schedule {
  // Throws an Error if the run's events are damaged, or too many.
  explicit Schedule(const Run& run, bool with_times = false);

  struct JobPool {
    const Job* job;
    const Pool* pool;
  };
  struct Program {
    uint32_t l1_pool;
    Bytes bytes_per_core;
    uint64_t number;  // 0 if unknown.
    auto operator<=>(const Program&) const = default;
  };
  // Where one job's part of each list begins.
  struct Part {
    const Job* job;
    uint32_t pools, facts;
    StepId begin, end;
    StepId kept = kNone;  // The steps from here on free what it kept, and never happened.
    std::vector<std::pair<Nanos, StepId>> failures;
  };

  const Pool& PoolOf(const Life& life) const { return *pools[life.pool].pool; }
  const Facts& FactsOf(const Life& life) const { return *facts[life.facts]; }
  Role RoleOf(const Life& life) const { return FactsOf(life).site.role; }
  Bytes UsedBytes(const Life& life) const { return life.bytes_per_bank * PoolOf(life).banks; }
  const Part& PartOf(const Job& job) const { return parts[&job - parts.front().job]; }
  StepId size() const { return steps.size(); }

  std::vector<Part> parts;
  std::vector<JobPool> pools;
  std::vector<const Facts*> facts;
  std::vector<Program> programs;
  std::deque<Life> lives;  // By their beginning.
  std::deque<RunStep> steps;
  std::optional<std::deque<Nanos>> times;  // Of the steps.
  bool whole = true;                       // No event was missed.
};

// A buffer as it would be after a change: it keeps its beginning. One of no size is absent.
struct Edit {
  LifeId life = kNone;  // kNone adds a buffer, which must begin at a launch.
  Life becomes;
};
// At most one for each life.
using Edits = std::vector<Edit>;

}  // namespace ttmem
