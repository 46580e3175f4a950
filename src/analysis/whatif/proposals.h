// The changes that may save memory, before a replay has weighed them.
#pragma once

#include <functional>

#include "analysis/whatif/last_uses.h"
#include "analysis/whatif/lines.h"
#include "analysis/whatif/savings.h"

namespace ttmem {

struct Proposal {
  // The tensor after a change, if that applies to it.
  using Reshape = std::optional<Tensor> (*)(const Tensor& tensor, const Pool& pool);

  Saving saving;  // Without its figures.
  Edits edits;
  Reshape reshape = nullptr;
};

// What the finders of proposals work with. They look at one kind of memory.
struct Prospect {
  const Schedule& schedule;
  Lines& lines;
  const Grouping& grouping;
  Kind kind;
  // The peak, and in L1 the tightest launch. Only a change to a buffer that is live at one can save anything.
  std::vector<StepId> moments;
  std::function<Bytes(const Edits&)> peak_with;
  std::function<void(Proposal)> weigh;

  bool Matters(const Life& life) const {
    return schedule.PoolOf(life).kind == kind &&
           std::ranges::any_of(moments, [&](StepId step) { return life.Spans(step); });
  }
};

void ProposeEarlierFrees(const Prospect& prospect, const LastUses& uses);
void ProposeForUnused(const Prospect& prospect, const LastUses& uses);
void ProposeOtherTensors(const Prospect& prospect);  // Without padding, sharded, or of a narrower dtype.
void ProposeClearedCache(const Prospect& prospect);

// What it would take of each bank, judging by the buffer that holds `now`. None if that cannot be told.
std::optional<Bytes> BytesAfter(const Tensor& now, const Tensor& then, const Life& life, const Pool& pool);

}  // namespace ttmem
