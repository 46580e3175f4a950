// Reads whichever process has a pid, and turns what it sees into a Job.
#pragma once

#include "sources/allocator/reader.h"

namespace ttmem::allocator {

struct Reading {
  std::shared_ptr<const Sight> sight;  // The last good one, if that may still be shown.
  std::shared_ptr<const Job> outline;  // The same, without its buffers.
  Nanos time = 0;                      // Of that.
  std::optional<Problem> problem;      // Of the latest look.
};

// "ttmem.read.PID.START"
std::string JobId(int32_t pid, uint64_t start_ticks);
std::optional<int32_t> PidInJobId(std::string_view id);

// The outline, with its buffers.
Job WholeJob(const Reading& reading);

class ProcessReader {
 public:
  explicit ProcessReader(int32_t pid) : pid_(pid), memory_(pid) {}

  // `insist` is for a user who waits for the answer: it spends more on a busy job, and searches at once.
  const Reading& Look(bool insist);

 private:
  void Recognize();
  void Begin(uint64_t start_ticks);
  void RefuseCopy(int32_t parent);
  Job Outline(const Sight& sight) const;

  int32_t pid_;
  ProcessMemory memory_;
  std::optional<Reader> reader_;
  std::pair<uint64_t, uint64_t> image_;  // When the process began, and an address that exec changes.
  std::optional<int32_t> parent_;        // If it is a fork of that one.
  Job blank_;
  bool mock_ = false, simulated_ = false;
  uint64_t checked_generation_ = 0;
  bool inherited_ = false;
  Reading reading_;
};

}  // namespace ttmem::allocator
