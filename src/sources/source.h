// What every input of the Monitor gives: the chips and processes that it sees, in its own terms.
#pragma once

#include <functional>

#include "base/error.h"
#include "model/job.h"
#include "model/snapshot.h"

namespace ttmem {

// A chip as one source knows it. Sightings are joined by unique id, then PCI address, then device number; one
// with none of these is joined by `index`. A mock chip is joined with nothing.
struct ChipSighting {
  std::optional<uint64_t> unique_id, gateway_unique_id;
  std::optional<int32_t> device;
  std::optional<int32_t> index;  // A place in UMD's order, for sources that know only that.
  std::string arch, board, pci_address;
  bool remote = false, mock = false, simulated = false;
  bool listed_by_driver = false;  // So it is known that nobody holds it but those whom the driver names.
  PerKind<std::optional<Bytes>> capacity_bytes;  // The board's; a job's own figure comes before it.
  std::string key;                               // Of a job's chip: its ChipKey().
  // Of all processes that know the chip by that key, where the source has followed them.
  std::optional<PerKind<Bounds>> peaks;
  std::optional<Telemetry> telemetry;
  std::optional<uint64_t> board_id;
};

struct Observation {
  // Set by the caller. Without it, a source may leave out the largest free blocks if they are dear to find.
  bool wants_free_blocks = true;

  std::vector<ChipSighting> chips;
  // Holding::chip is a place in `chips` here. A pid that several sources report counts once, from the best.
  std::vector<Process> processes;
  std::vector<Gpu> gpus;
  std::string driver_version;
  std::vector<std::string> notices;
  Counters counters;
};

// A process whose buffers a source knows.
struct JobEntry {
  std::string id;
  Identity identity;
  bool running = false;
  Nanos started_unix = 0;
  uint64_t failure_count = 0;  // Rises with each failure, repeats included.
  uint64_t hazard_count = 0;

  uint64_t incidents() const { return failure_count + hazard_count; }
};

enum class Detail : uint8_t {
  kOutline,  // Without the lists of buffers and failures, which a large job takes long over.
  kFull,
};

// Reads a job. Any thread may call it, and it may take long. Throws an Error if the job has become
// unreadable.
using JobReading = std::function<Job()>;

// One damaged job must not hide the others. The status counts it.
inline void ForEachReadable(const std::vector<JobReading>& readings, const std::function<void(Job)>& visit) {
  for (const JobReading& read : readings) {
    std::optional<Job> job;
    try {
      job = read();
    } catch (const Error&) {
      continue;
    }
    visit(std::move(*job));
  }
}

// Used by one thread. No call may block for more than a few milliseconds.
class Source {
 public:
  virtual ~Source() = default;
  // Does the work that cannot wait for a query, and returns how soon it should be called again.
  virtual Nanos Poll() { return 60 * kSecond; }
  // Appends what it sees now.
  virtual void Observe(Observation& seen) = 0;

  // Those that it can tell more of than Observe() does, running or ended. Process::job_id names them.
  virtual std::vector<JobEntry> ListJobs() const { return {}; }
  // Empty for a job that it does not list.
  virtual JobReading ReadJob(const std::string& /*id*/, Detail /*detail*/) const { return {}; }
};

}  // namespace ttmem
