// All that is known of one tracked process, whether it is running, has ended, or comes from a run file.
// Indexes between its parts are always in range: whoever makes a Job from outside data calls Validate().
#pragma once

#include "model/identity.h"
#include "model/site.h"

namespace ttmem {

using PoolId = uint32_t;  // An index into Job::pools.

// A chip as the job's runtime describes it.
struct JobChip {
  int32_t logical_id = 0;  // The job's own number for it.
  std::optional<uint64_t> unique_id, gateway_unique_id;
  std::optional<int32_t> device;  // N of /dev/tenstorrent/N.
  std::string arch, board, pci_address;
  bool remote = false, mock = false;
};

struct SiteBytes {
  SiteId site = 0;
  uint64_t count = 0;
  Bytes used_bytes = 0;
};

struct Pool {
  Kind kind = Kind::kDram;
  uint32_t group = 0;           // The pools of one mesh or device share a group.
  std::vector<uint32_t> chips;  // Indexes into Job::chips.
  uint32_t banks = 1;
  Bytes base = 0, capacity_bytes_per_bank = 0;  // Addresses run from base to base + capacity.
  bool opaque = false;  // Reported through the client API: addresses are mere ids, and capacity is unknown.
  Nanos opened = 0;
  std::optional<Nanos> closed;
  Bytes used_bytes = 0, peak_bytes = 0;
  Nanos peak_time = 0;
  std::vector<SiteBytes> at_peak;  // What was live at the peak.
};

struct Buffer {
  PoolId pool = 0;
  SiteId site = 0;
  Bytes address = 0, bytes_per_bank = 0;
  Bytes requested_bytes = 0;  // 0 if the runtime does not tell.
  Nanos time = 0;
  std::string label;
};

// The program buffers in the L1 of one group of pools. Ends are addresses.
struct ProgramExtent {
  uint32_t group = 0;
  Bytes base = 0, end = 0, peak_end = 0;
  SiteId site = 0, peak_site = 0;
};

struct Kernel {
  std::string name;
  KernelType type = KernelType::kApplication;
  Bytes bytes = 0;
  std::vector<uint32_t> chips;
  SiteId site = 0;
  uint32_t id = 0;  // As events name it.
};

// What the runtime refused. Analysis turns it into a verdict.
enum class FailureCause : uint8_t { kOutOfMemory, kL1Clash, kProgramTooLarge, kTraceRegion, kOther };

struct Failure {
  FailureCause cause = FailureCause::kOther;
  Kind kind = Kind::kDram;
  std::optional<PoolId> pool;
  SiteId site = 0;
  std::string op, message;             // The message is the runtime's own.
  Bytes requested_bytes_per_bank = 0;  // For kTraceRegion, the size that the trace needs.
  Bytes address_limit = 0;             // A buffer had to lie at or above this; 0 if anywhere.
  Bytes program_end = 0;               // For kL1Clash and kProgramTooLarge, where the program's buffers end.
  Bytes limit =
      0;  // kL1Clash: the lowest L1 buffer; kProgramTooLarge: L1's size; kTraceRegion: the region's.
  Nanos time = 0, last_time = 0;
  uint64_t count = 1;           // Repeats are folded.
  bool survived = false;        // The job allocated again afterwards, or ended well.
  std::vector<Buffer> buffers;  // Live in the pool at that moment, by address.
  bool buffers_complete = true;
};

// Live bytes over time: the lowest and highest value in each of equal steps, the first of which begins at
// Timeline::start. All series of a timeline have the same length.
struct Series {
  PoolId pool = 0;
  SiteId site = 0;
  std::vector<Bytes> low, high;
};

struct Timeline {
  Nanos start = 0, step = 0;
  std::vector<Series> pools;  // `site` is unused.
  std::vector<Series> sites;
};

// What is missing from a job's figures.
struct Losses {
  uint64_t unrecorded_events = 0;  // The ledger had no room, so totals are lossy.
  uint64_t missed_events = 0;      // The reader fell behind: totals are exact, the timeline has a gap.
  uint64_t dropped_failures = 0;
  uint64_t unknown_frees = 0;
  std::string notice;  // From the tracker, for example which hooks are missing.
};

enum class JobState : uint8_t { kRunning, kExited, kKilled };

struct Job {
  std::string id;  // The ledger's name: unique on a host, unlike a pid.
  std::string run_id;
  Identity identity;
  JobState state = JobState::kRunning;
  Quality quality = Quality::kExact;
  Nanos started = 0, started_unix = 0;
  Nanos as_of = 0;  // When it ended, or when this was read.
  std::vector<JobChip> chips;
  std::vector<Pool> pools;
  std::vector<Footprint> footprints;  // One for each chip, with exact peaks over all its pools.
  // For each chip, the highest sum over all tracked processes while this one ran. May be empty.
  std::vector<PerKind<Bytes>> shared_peaks;
  std::vector<Site> sites{1};
  std::vector<Buffer> buffers;  // Live, or live when it ended. By pool, then address.
  std::vector<ProgramExtent> programs;
  std::vector<Kernel> kernels, unloaded_kernels;
  std::vector<Failure> failures;  // Oldest first.
  // Built from the events that a reader saw. What came before it looked is drawn from the ages of the
  // buffers that were still live then, so it is never empty for a job that holds anything.
  Timeline timeline;
  Losses losses;

  Nanos Unix(Nanos moment) const { return started_unix + (moment - started); }
  Bytes UsedBytes(const Buffer& buffer) const { return buffer.bytes_per_bank * pools[buffer.pool].banks; }
};

// Throws an Error if an index is out of range, or a count is absurd.
void Validate(const Job& job);

}  // namespace ttmem
