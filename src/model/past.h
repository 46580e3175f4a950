// What the history remembers of a host.
#pragma once

#include "model/job.h"

namespace ttmem {

// The highest readings of one chip in one interval.
struct Sample {
  Nanos start_unix = 0;
  PerKind<std::optional<Bytes>> used_bytes;
  std::optional<double> temperature_celsius, power_watts;
  std::optional<uint32_t> aiclk_mhz;
};

// To the higher of the two, reading by reading.
void Raise(Sample& highest, const Sample& other);

struct ChipPast {
  std::string id, key;          // As of a Chip.
  std::vector<Sample> samples;  // Oldest first. An interval in which nobody looked has none.
  bool remote = false;
};

struct PastJob {
  std::string id;
  Identity identity;
  JobState state = JobState::kExited;
  Nanos started_unix = 0, ended_unix = 0;
  uint32_t chip_count = 0;
  PerKind<std::optional<Bytes>> peak_bytes;  // On its fullest chip.
  std::optional<Quality>
      peak_quality;  // The worst of theirs. None if the history that recorded it kept none.
  uint64_t failure_count = 0;
  uint64_t unlisted_failures = 0;  // Of those, the ones that its ledger dropped before they could be saved.
  std::optional<uint64_t> hazard_count;  // None if its traces could not be seen.
};

struct PastFailure {
  std::string job_id;
  Identity identity;
  Nanos unix_time = 0;  // Of its last repeat.
  FailureCause cause = FailureCause::kOther;
  std::string verdict;  // Its name. Empty if the history that recorded it kept none.
  Kind kind = Kind::kDram;
  Bytes requested_bytes_per_bank = 0;
  uint64_t count = 1;
  bool survived = false;
  std::optional<Frame> site;
  std::string scope;  // Of the site; empty if it has none.
};

struct Past {
  Nanos since_unix = 0, until_unix = 0;
  Nanos interval = 0;  // The length of each sample.
  std::vector<ChipPast> chips;
  std::vector<PastJob> jobs;  // Ended jobs and failures come newest first.
  std::vector<PastFailure> failures;
  bool more_jobs = false, more_failures = false;  // The query's limit left older ones out.
  std::vector<std::string> notices;               // Which jobs are missing, and why.
};

}  // namespace ttmem
