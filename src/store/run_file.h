// Run files: what `ttmem run -o` records, as a SQLite database. docs/run-files.md gives the format.
#pragma once

#include <memory>

#include "model/run.h"

namespace ttmem {

// Whenever its process dies, the file holds what was given before the last Commit(). Every call may throw
// an Error, for example on a full disk; the file is then still readable, but the writer is of no more use.
class RunWriter {
 public:
  // Replaces an empty file or an earlier run file, and refuses to replace anything else.
  RunWriter(const std::string& path, const std::string& command);
  ~RunWriter();

  // Events can be read back once SaveJob() has been given a Job with the pools and sites that they name.
  void AddEvents(const std::string& job_id, std::span<const Event> events);
  // Replaces what was saved of this job before.
  void SaveJob(const Job& job);
  void Commit();
  // Commits, marks the run as complete, and leaves a single file. No call may follow.
  void Finish(std::optional<int> exit_status);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// All of a Run but its snapshot. Never writes to the file. This and the Run's read_events throw an Error if
// the file is damaged, foreign or of a newer version.
Run ReadRunFile(const std::string& path);

}  // namespace ttmem
