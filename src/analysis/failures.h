// Why the runtime refused a request, and what would have let it through.
#pragma once

#include "analysis/holders.h"
#include "analysis/layout.h"
#include "model/run.h"

namespace ttmem {

enum class Verdict : uint8_t {
  kTooLarge,
  kFull,
  kFragmented,
  kL1Clash,
  kProgramTooLarge,
  kTraceRegion,
  kTraceOverlap,
  kL1Refused,
  kOther
};
std::string_view Name(Verdict verdict);  // "too_large"

// Something to change, other than freeing the blockers.
struct Advice {
  enum class Type : uint8_t { kPadding, kIdleRegion, kProgramCache, kRegion, kWorkerL1, kGarbage, kFewCores };
  Type type = Type::kPadding;
  Bytes bytes_per_bank = 0;    // What that gives back, or for kRegion adds.
  bool enough = false;         // The request would then fit.
  const Site* site = nullptr;  // That with the most of it, or that reached highest in an overlapping capture.
  const Pool* region = nullptr;    // kIdleRegion and kRegion: the L1_SMALL or trace pool.
  Bytes size = 0;                  // kRegion: what to open the device with.
  const Tensor* tensor = nullptr;  // The refused one if there is no site. Null for the banks' rounding.
  uint64_t count = 0;              // kPadding and kGarbage: how many such there are.
};
std::string_view Name(Advice::Type type);  // "idle_region"

// Sizes are per bank, and absent if they are unknown or do not apply.
struct Explanation {
  const Job* job = nullptr;
  const Failure* failure = nullptr;
  const Pool* pool = nullptr;  // Null if unknown.
  Verdict verdict = Verdict::kOther;
  std::optional<Bytes> requested, capacity, free, largest_free, short_by;
  std::vector<Holder> holders;
  std::vector<Buffer> own;  // The failing call's inputs and temporaries.
  // The fewest buffers without which the request fits: the job's own tensors if they will do, and never the
  // call's.
  std::vector<Buffer> blockers;
  bool blockers_make_way = false;  // They are not in the way themselves, but pushed there what is.
  std::optional<bool>
      blockers_checked;              // Whether a replay without them got past the failure, if one was made.
  bool op_needs_too_much = false;    // The call's own buffers are in the way, whatever else goes.
  std::optional<Range> wanted;       // Where the request would then lie.
  std::vector<const Trace*> traces;  // Of a trace's failure, those that were live and then the refused one.
  std::vector<Advice> advice;
};

// A failure's figures and buffers are those of its latest repeat.
inline Nanos LatestTime(const Failure& failure) { return std::max(failure.time, failure.last_time); }

// What a refused buffer would have taken on one chip.
std::optional<Bytes> WholeRequest(const Explanation& e);
// Whether a process stopped at a want of device memory, and so never showed all that it needs.
bool DiedOfMemory(const Run& run);
// How many cores of the failure's L1 a tensor is sharded over. 0 if it is not, or that is unknown.
uint32_t ShardCores(const Explanation& e, const Tensor* tensor);
bool IsInput(const Explanation& e, const Buffer& buffer);
bool IsTheCalls(const Explanation& e, const Buffer& buffer);

// The pool's addresses at that moment, and those of them that the request could have had. Both need the pool.
Range PoolRange(const Explanation& e);
Range UsableRange(const Explanation& e);

Explanation Explain(const Job& job, const Failure& failure, const Grouping& grouping = {});
Verdict VerdictOf(const Job& job, const Failure& failure);  // Far quicker, where a pool has many buffers.
// Of all its jobs, oldest first.
std::vector<Explanation> ExplainFailures(const Run& run, const Grouping& grouping = {});

}  // namespace ttmem
