// Run files: what `ttmem run -o` records. docs/internals/formats.md gives the format.
#pragma once

#include <memory>

#include "model/run.h"

namespace ttmem {

// Whenever its process dies, the file alone holds what was given before the last Commit(). Every call may
// throw an Error, for example on a full disk; the file is then still readable, but the writer is of no more
// use.
class RunWriter {
 public:
  // Reserves the name, and leaves what has it as it is. Refuses to replace anything but an empty file or an
  // earlier run file.
  RunWriter(const std::string& path, const std::string& command);
  ~RunWriter();

  // Replaces the earlier file. Call it once, before any of the others. It starts no thread.
  void Start();
  // Events can be read back once SaveJob() has been given a Job with the pools and facts that they name.
  void AddEvents(const std::string& job_id, std::span<const Event> events);
  // Replaces what was saved of this job before.
  void SaveJob(const Job& job);
  void Commit();
  // Commits, and marks the run as ended. No call may follow.
  void Finish(std::optional<int> exit_status, const std::vector<std::string>& unseen = {});

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// All of a Run but its snapshot. Never writes to the file. This and the Run's read_events throw an Error if
// the file is damaged, foreign or of a newer version.
Run ReadRunFile(const std::string& path);

}  // namespace ttmem
