#pragma once

#include <algorithm>
#include <utility>

#include "model/snapshot.h"

namespace ttmem {

// Says when the daemon takes its routine sample: each second while anything moves, and less often at rest.
class SampleClock {
 public:
  // Under the 5 s of history that a killed daemon may lose.
  static constexpr Nanos kLongestRest = 4 * kSecond;

  // At rest, a sample still falls due every `period`, such as an exporter's.
  explicit SampleClock(Nanos period = kLongestRest)
      : rest_(std::max(kSecond, period / std::max<Nanos>(1, (period + kLongestRest - 1) / kLongestRest))) {}

  bool resting() const { return last_sample_ >= last_activity_ + kLongestRest; }
  Nanos due() const { return last_sample_ + (resting() ? rest_ : kSecond); }
  void NoteActivity(Nanos now) { last_activity_ = now; }

  void Begin(Nanos now) { last_sample_ = now; }

  // Notices the changes that only a sample shows, as those of jobs that have no ledger.
  void Note(const Snapshot& sample) {
    uint64_t digest = sample.processes.size();
    for (const Chip& chip : sample.chips) {
      for (const Usage& usage : chip.footprint.memory)
        digest = digest * 1'000'003 + usage.used_bytes.value_or(1);
    }
    if (std::exchange(digest_, digest) != digest) NoteActivity(last_sample_);
  }

 private:
  Nanos rest_;
  Nanos last_sample_ = 0, last_activity_ = 0;
  uint64_t digest_ = 0;
};

}  // namespace ttmem
