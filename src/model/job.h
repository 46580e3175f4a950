// All that is known of one tracked process, whether it is running, has ended, or comes from a run file.
// Indexes between its parts are always in range: whoever makes a Job from outside data calls Validate().
#pragma once

#include "model/facts.h"
#include "model/identity.h"
#include "model/source_type.h"
#include "model/timeline.h"

namespace ttmem {

// A chip as the job's runtime describes it.
struct JobChip {
  int32_t logical_id = 0;  // The job's own number for it.
  std::optional<uint64_t> unique_id, gateway_unique_id;
  std::optional<int32_t> device;  // N of /dev/tenstorrent/N.
  std::string arch, board, pci_address;
  bool remote = false, mock = false;
  bool simulated = false;  // It is `mock` too, since it exists in this job alone.
  // Not 0 if another runtime in the process had a chip of this logical id first. Their sum is unique.
  uint32_t id_offset = 0;
};

// The buffers of a pool that have the same facts.
struct Share {
  FactsId facts = 0;
  uint64_t count = 0;
  Bytes used_bytes = 0;
};

struct Pool {
  Kind kind = Kind::kDram;
  uint32_t group = 0;           // The pools of one mesh or device share a group.
  std::vector<uint32_t> chips;  // Indexes into Job::chips.
  uint32_t banks = 1;
  uint32_t alignment = 0;                       // Of addresses and sizes; 0 if it was not recorded.
  Bytes base = 0, capacity_bytes_per_bank = 0;  // Addresses run from base to base + capacity.
  bool opaque = false;  // Reported through the client API: addresses are mere ids, and capacity is unknown.
  Nanos opened = 0;
  std::optional<Nanos> closed;
  Bytes used_bytes = 0, peak_bytes = 0;
  Nanos peak_time = 0;
  std::vector<Share> at_peak;  // What was live at the peak.
  // Of L1_SMALL and the trace region: the size that the device was opened with, in that argument's unit, and
  // the room that its buffers have needed, holes included.
  std::optional<Bytes> given_size;
  Bytes reach_bytes_per_bank = 0;
  FactsId facts = 0;  // Of the call that opened it.
  // `ttmem fit` let the job go on when the pool was full. Later buffers have true sizes and made-up
  // addresses.
  bool overfull = false;
  std::vector<Share>
      at_measured_peak;  // What was live at the peak of the latest block that the job measured.
};

struct Buffer {
  PoolId pool = 0;
  FactsId facts = 0;
  Bytes address = 0, bytes_per_bank = 0;
  Bytes requested_bytes = 0;  // 0 if the runtime does not tell.
  Nanos time = 0;
};

// How close one launch's program buffers came to the lowest live L1 buffer, or to the top of the pool.
struct Margin {
  int64_t bytes_per_core = 0;  // Below 0 only at a replay.
  Bytes base = 0, end = 0;     // Of those buffers. If `end` is 0 there has been no such launch.
  Nanos time = 0;
  FactsId facts = 0;
  PoolId pool = 0;
  bool replayed = false;
  Buffer against;  // Of no size if it was the top.

  bool known() const { return end != 0; }
  bool TighterThan(const Margin* other) const {
    return known() && (other == nullptr || bytes_per_core < other->bytes_per_core);
  }
};

// The program buffers in the L1 of one group of pools, on some of its chips. Ends are addresses.
struct ProgramExtent {
  uint32_t group = 0;
  Bytes base = 0, end = 0, peak_end = 0;
  FactsId facts = 0, peak_facts = 0;
  std::vector<uint32_t> chips;         // Indexes into Job::chips; empty for all of the group's.
  uint32_t cores = 0, peak_cores = 0;  // 0 if unknown.
  Nanos time = 0;                      // Of the latest.
  Margin least;
};

// The launches with the same facts on one mesh. Each size is the highest at any of them.
struct Op {
  FactsId facts = 0;
  uint32_t extent = 0;                  // An index into Job::programs, for the chips of its largest program.
  uint32_t cores = 0;                   // Of that program's buffers; 0 if unknown.
  uint64_t launches = 0, replayed = 0;  // The first includes the second.
  Bytes program_bytes_per_core = 0;
  Bytes dram_bytes = 0, l1_bytes = 0;                      // All that was live,
  Bytes temporary_dram_bytes = 0, temporary_l1_bytes = 0;  // and how much of it never left the call.
  Margin least;
};

struct Kernel {
  std::string name;
  KernelType type = KernelType::kApplication;
  Bytes bytes = 0;
  std::vector<uint32_t> chips;
  FactsId facts = 0;
  uint32_t id = 0;  // As events name it.
};

enum class TraceState : uint8_t { kCapturing, kReady, kReleased, kFailed };
std::string_view Name(TraceState state);

// Addresses that each replay of a trace writes to, on every bank.
struct Written {
  Kind kind = Kind::kDram;
  Bytes begin = 0, end = 0;
  FactsId facts = 0;  // Of the buffer, or of the launch of the program, that had them last in the capture.
  bool by_program = false;
};

struct Trace {
  uint32_t id = 0;     // The runtime's.
  uint32_t group = 0;  // That of its mesh's pools.
  FactsId facts = 0;   // Of the beginning of its capture.
  TraceState state = TraceState::kCapturing;
  Bytes used_bytes = 0;     // By the buffer that stores it; 0 if it got none.
  Bytes counted_bytes = 0;  // What the runtime holds against trace_region_size.
  uint64_t launches = 0, replays = 0;
  Nanos began = 0;
  std::optional<Nanos> ended, released;
  std::vector<Written> written;  // By address, those in L1 first.

  std::optional<Bytes> bytes() const {
    return ended ? std::optional(std::max(used_bytes, counted_bytes)) : std::nullopt;
  }
  bool LiveAt(Nanos time) const { return ended && *ended <= time && time < released.value_or(INT64_MAX); }
};

enum class HazardType : uint8_t { kTraceOverwrite, kMeshOverlap };
constexpr std::array kHazardTypes = {HazardType::kTraceOverwrite, HazardType::kMeshOverlap};
std::string_view Name(HazardType type);
using HazardCounts = std::array<uint64_t, kHazardTypes.size()>;  // Of buffers, by type.

// A buffer whose addresses have a second owner. Those with the same pools and facts are one.
struct Hazard {
  HazardType type = HazardType::kTraceOverwrite;
  Buffer buffer;             // The first of them,
  Bytes begin = 0, end = 0;  // and the addresses that it shared.
  FactsId other_facts = 0;
  std::optional<PoolId> other_pool;  // For kMeshOverlap.
  std::optional<uint32_t> trace;     // For kTraceOverwrite: an index into Job::traces.
  bool by_program = false;           // The other owner is a captured program's buffers.
  uint64_t count = 1;
  Nanos time = 0, last_time = 0;
};

// What the runtime refused. Analysis turns it into a verdict. The numbers are stored.
enum class FailureCause : uint8_t {
  kOutOfMemory,
  kL1Clash,
  kProgramTooLarge,
  kTraceRegion,
  kOther,
  kTraceOverlap,
  kKernelConfig,
  kL1Refused,  // By an op's own check.
};
constexpr FailureCause kLastFailureCause = FailureCause::kL1Refused;
std::string_view Name(FailureCause cause);

struct Failure {
  FailureCause cause = FailureCause::kOther;
  Kind kind = Kind::kDram;
  std::optional<PoolId> pool;
  FactsId facts = 0;
  std::string op, message;             // The message is the runtime's own.
  Bytes requested_bytes_per_bank = 0;  // For kTraceRegion, the size of all live traces together.
  Bytes address_limit = 0;             // A buffer had to lie at or above this; 0 if anywhere.
  Bytes program_end = 0;               // For kL1Clash and kProgramTooLarge, where the program's buffers end.
  Bytes trace_region_bytes = 0;        // For kTraceRegion.
  Bytes program_ceiling = 0;           // What they passed: the lowest L1 buffer's address, or L1's end.
  Nanos time = 0, last_time = 0;
  uint64_t count = 1;           // Repeats are folded.
  bool survived = false;        // The job allocated again afterwards, or ended well.
  std::vector<Buffer> buffers;  // Live in the pool at that moment, by address.
  bool buffers_complete = true;
  Bytes pool_base = 0;   // As it was then, since sub-devices move it; 0 if it was not recorded.
  Bytes room_bytes = 0;  // For kKernelConfig and kL1Refused, what the runtime says that there was.
  Bytes overlap_bytes_per_bank = 0;  // For kTraceOverlap.
  std::optional<uint32_t> trace;     // The one whose capture was ending: an index into Job::traces.
  Bytes requested_bytes = 0;         // Over all banks; 0 if the runtime does not tell.
  std::vector<Bytes> inputs;  // The addresses of the buffers that the failing call was given, in order.
};

// What is missing from a job's figures.
struct Losses {
  uint64_t unrecorded_events = 0;  // The ledger had no room, so totals are lossy.
  uint64_t missed_events = 0;      // The reader fell behind: totals are exact, the timeline has a gap.
  uint64_t dropped_failures = 0;   // Pushed out by newer ones, with their repeats.
  uint64_t unknown_frees = 0;
  uint64_t dropped_traces = 0;
  uint64_t unlisted_launches = 0;  // They are in no Op, but count for the least margin.
  bool buffers_dropped = false;    // Job::buffers is empty for want of room, whatever was live.
  std::string notice;              // From the tracker, for example which hooks are missing.
};

enum class JobState : uint8_t { kRunning, kExited, kKilled };

struct Job {
  std::string id;  // The ledger's name: unique on a host, unlike a pid.
  std::string run_id;
  Identity identity;
  JobState state = JobState::kRunning;
  Quality quality = Quality::kExact;
  Nanos started = 0, started_unix = 0;
  Nanos as_of = 0;                // When this was read, or the last time at which it is known to have lived.
  std::optional<Nanos> ended_by;  // Later than `as_of` if it was killed, or left without exit().
  std::vector<JobChip> chips;
  std::vector<Pool> pools;
  std::vector<Footprint> footprints;  // One for each chip, with peaks over all its pools.
  // For each chip, the highest sum over all tracked processes while this one ran. Empty if nobody followed
  // it.
  std::vector<PerKind<Bounds>> chip_peaks;
  std::vector<Facts> facts{1};
  std::vector<Buffer> buffers;  // Live, or live when it ended. By pool, then address.
  std::vector<ProgramExtent> programs;
  std::vector<Kernel> kernels, unloaded_kernels;
  std::vector<Failure> failures;  // Oldest first.
  Timeline timeline;
  Losses losses;
  bool knows_traces = false;  // Otherwise it may have had any traces and hazards.
  std::vector<Trace> traces;  // Oldest first, as are the hazards.
  std::vector<Hazard> hazards;
  HazardCounts hazard_counts{};    // With those that found no room in the list.
  bool knows_launches = false;     // Otherwise it may have had any ops and margins.
  std::vector<Op> ops;             // In order of their first launch.
  bool knows_kernel_sizes = true;  // Not if a stand-in compiled them.
  bool knows_uses = false;         // Its events tell of every use of a tensor.
  bool attached = false;           // It ran untracked before `started`, and nothing is known of that time.
  SourceType source = SourceType::kLedger;

  const Site& SiteOf(FactsId id) const { return facts[id].site; }
  Nanos Unix(Nanos moment) const { return started_unix + (moment - started); }
  Bytes UsedBytes(const Buffer& buffer) const { return buffer.bytes_per_bank * pools[buffer.pool].banks; }
};

// UMD's unique id in lower-case hex; the PCI address or "device-N" if that is unknown.
std::string ChipId(std::optional<uint64_t> unique_id, const std::string& pci_address, int32_t number);
// What Chip::key is for one of a job's chips, unless another source knows more of it.
std::string ChipKey(const std::string& job_id, const JobChip& chip);

// The board that these chips of a job make up, as `--mock` names it: "t3000" for eight chips of n300s. A part
// of one has their number too, as in "n300x1". Empty if it is unknown.
std::string BoardOf(const Job& job, const std::vector<uint32_t>& chips);

// With their repeats, and with those that the ledger has dropped.
uint64_t FailureCount(const Job& job);

struct JobPeaks {
  PerKind<std::optional<Bytes>> bytes;  // On its fullest chip.
  Quality quality = Quality::kExact;    // The worst of any.
};
JobPeaks PeaksOf(const Job& job);
inline uint64_t Sum(const HazardCounts& counts) { return counts[0] + counts[1]; }
inline std::optional<uint64_t> HazardCount(const Job& job) {
  return job.knows_traces ? std::optional(Sum(job.hazard_counts)) : std::nullopt;
}

// Calls visit(id) for each FactsId in a Job, except those of its timeline.
void ForEachFactsId(auto& job, const auto& visit) {
  const auto each = [&](auto& records) {
    for (auto& record : records) visit(record.facts);
  };
  each(job.buffers);
  each(job.kernels);
  each(job.unloaded_kernels);
  each(job.failures);
  each(job.programs);
  each(job.traces);
  each(job.pools);
  for (auto& pool : job.pools) each(pool.at_peak);
  for (auto& pool : job.pools) each(pool.at_measured_peak);
  for (auto& failure : job.failures) each(failure.buffers);
  for (auto& extent : job.programs) visit(extent.peak_facts);
  const auto margins = [&](auto& records) {
    for (auto& record : records) {
      visit(record.least.facts);
      visit(record.least.against.facts);
    }
  };
  each(job.ops);
  margins(job.ops);
  margins(job.programs);
  for (auto& trace : job.traces) each(trace.written);
  for (auto& hazard : job.hazards) {
    visit(hazard.buffer.facts);
    visit(hazard.other_facts);
  }
}

// Throws an Error if an index is out of range, or a count is absurd.
void Validate(const Job& job);

}  // namespace ttmem
