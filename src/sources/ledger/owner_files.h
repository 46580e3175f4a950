#pragma once

#include <sys/types.h>

#include <string>

#include "base/fd.h"

namespace ttmem {

// Opens the files that a ledger names, with its owner's rights and inside its process's root. Without that,
// anyone could have a root daemon show any file.
class OwnerFiles {
 public:
  // `root` is a descriptor of the process's root folder, or none for ours. Relative paths start at `cwd`.
  OwnerFiles(uid_t owner, gid_t group, Fd root, std::string cwd);

  // Nothing but a regular file is ever opened.
  Fd Open(const std::string& path) const;

 private:
  uid_t owner_;
  gid_t group_;
  Fd root_;
  std::string cwd_;
};

}  // namespace ttmem
