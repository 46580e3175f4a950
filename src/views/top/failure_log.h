#pragma once

#include <deque>

#include "model/run.h"

namespace ttmem::top {

// Throws an Error if the job is gone, or not ours to see.
using JobReader = std::function<Job(const std::string& job_id)>;

// The explanations of the failures of the jobs that have been on the screen.
class FailureLog {
 public:
  // Reads the jobs whose count of failures has changed, and those that have ended: a failure is often a
  // job's last act, and falls between two snapshots.
  void Update(const Snapshot& snapshot, const JobReader& read, int width);

  // One line about the latest failure, until Acknowledge().
  const std::string& news() const { return news_; }
  void Acknowledge() { news_.clear(); }
  // The job that failed last comes first.
  std::string Text() const;

 private:
  struct Entry {
    std::string job_id, text;
    uint64_t count = 0;
  };
  void Read(const std::string& job_id, const Snapshot& snapshot, const JobReader& read, int width);

  std::map<std::string, uint64_t> counts_;  // Of the live jobs.
  std::deque<Entry> entries_;
  std::string news_;
};

}  // namespace ttmem::top
