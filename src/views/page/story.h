#pragma once

#include "analysis/scene/scene.h"
#include "analysis/whatif/last_uses.h"
#include "analysis/whatif/savings.h"
#include "views/page/tables.h"

namespace ttmem {

// A run's events, held whole, so that any stretch of any pool can be drawn at once. The run must outlive it.
// Without events, the buffers that are still live stand in for them.
class Story {
 public:
  Story(const Run& run, const Grouping& grouping);

  // Null if there is none, and then `no_advice` says why.
  const Savings* savings() const { return savings_ ? &*savings_ : nullptr; }
  const std::string& no_advice() const { return no_advice_; }
  bool has_ops(const Job& job) const { return RulerOf(job).has_ops(); }
  StepId StepAt(const Job& job, Nanos time) const { return RulerOf(job).AtTime(time); }
  StepId first_step(const Job& job) const { return schedule_.PartOf(job).begin; }
  StepId end_step(const Job& job) const { return schedule_.PartOf(job).kept; }

  // Where a time lies on both axes, as one value.
  void WritePosition(JsonWriter& out, const Job& job, Nanos time) const;
  // The steps are brought into the job's range.
  Scene Draw(const Job& job, PoolId pool, StepId from, StepId to, size_t most) const;
  void WriteScene(JsonWriter& out, const Job& job, PoolId pool, const Scene& scene, PageTables& tables) const;

 private:
  const Ruler& RulerOf(const Job& job) const { return rulers_[&job - schedule_.parts.front().job]; }
  int64_t Micros(const Job& job, StepId step) const;
  void WriteMoments(JsonWriter& out, const Job& job, uint32_t pool, const Scene& scene,
                    PageTables& tables) const;
  void WriteBlocks(JsonWriter& out, const Job& job, const Scene& scene, PageTables& tables) const;
  void WriteEffects(JsonWriter& out, uint32_t pool, const Scene& scene) const;

  Schedule schedule_;
  LastUses uses_;
  std::vector<Ruler> rulers_;
  std::optional<Savings> savings_;
  std::string no_advice_;
};

}  // namespace ttmem
