#include "store/draft.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>

#include "base/error.h"

namespace ttmem {

namespace fs = std::filesystem;

std::string ResolvedPath(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  fs::path place = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks; ++links) {
    const fs::path folder = fs::canonical(place.parent_path(), error);
    if (error) break;
    place = folder / place.filename();
    const fs::path next = fs::read_symlink(place, error);
    if (error || place.native().starts_with("/proc/")) break;
    place = folder / next;
  }
  return place.empty() ? path : place.native();
}

bool TryLock(const Fd& file, int operation) {
  return flock(file.get(), operation | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

Draft::Draft(const std::string& path, mode_t mode) : path_(path), target_(ResolvedPath(path)) {
  constexpr size_t kLongestName = 230;
  // Always the same name, so that the next writer clears away what a killed one left.
  const fs::path target = target_;
  name_ = target.parent_path() / ("." + target.filename().native().substr(0, kLongestName) + ".ttmem-draft");
  const auto in_use = [&] { return Error(path + " is in use by another process; choose another name"); };
  if (const Fd left(open(name_.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)); left) {
    if (!TryLock(left, LOCK_EX)) throw in_use();
    unlink(name_.c_str());
  }
  struct stat earlier{};
  const bool replaces = stat(target_.c_str(), &earlier) == 0;
  if (replaces) mode &= earlier.st_mode;
  file_.Reset(open(name_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file_) throw SystemError("cannot write " + (errno == EEXIST ? name_ : path));
  if (!TryLock(file_, LOCK_EX)) throw in_use();
  if (replaces) fchmod(file_.get(), mode);  // The umask has no say.
}

Draft::~Draft() {
  if (file_) unlink(name_.c_str());
}

Fd Draft::Publish() {
  if (rename(name_.c_str(), target_.c_str()) != 0) throw SystemError("cannot write " + path_);
  return std::move(file_);
}

}  // namespace ttmem
