#pragma once

#include <sys/types.h>

#include <string>

#include "base/fd.h"

namespace ttmem {

// The file that writing to `path` would reach, whether or not it exists. Links in /proc, which stand for open
// descriptors, are not followed.
std::string ResolvedPath(const std::string& path);

// Takes the lock that marks a file as being written. False only if another holds it: on a file system that
// has no locks, we do without.
bool TryLock(const Fd& file, int operation);

// A new file beside `path` that takes its place in one step, so that a failure or a kill leaves the earlier
// one whole. It has the earlier file's permissions, within `mode`. Failures are Errors that name `path`.
class Draft {
 public:
  explicit Draft(const std::string& path, mode_t mode = 0666);
  Draft(const Draft&) = delete;
  ~Draft();  // Removes it, unless it was published.

  const std::string& name() const { return name_; }
  const Fd& file() const { return file_; }
  // Gives up the descriptor, which appends and holds the lock.
  Fd Publish();

 private:
  std::string path_, target_, name_;
  Fd file_;
};

}  // namespace ttmem
