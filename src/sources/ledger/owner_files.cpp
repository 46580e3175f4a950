#include "sources/ledger/owner_files.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/openat2.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <vector>

namespace ttmem {
namespace {

std::vector<gid_t> GroupsOf(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  char strings[4096];
  if (getpwuid_r(user, &entry, strings, sizeof strings, &found) != 0 || found == nullptr) return {};
  int count = 256;
  std::vector<gid_t> groups(count);
  groups.resize(getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) < 0 ? 0 : count);
  return groups;
}

// Has this thread act as another user towards files. The C library's setgroups would change every thread.
class ActingAs {
 public:
  ActingAs(uid_t user, gid_t fallback_group) : own_groups_(std::max(getgroups(0, nullptr), 0)) {
    own_groups_.resize(std::max(getgroups(static_cast<int>(own_groups_.size()), own_groups_.data()), 0));
    const std::vector<gid_t> groups = GroupsOf(user);
    const gid_t group = groups.empty() ? fallback_group : groups.front();
    const bool groups_set = syscall(SYS_setgroups, groups.size(), groups.data()) == 0;
    setfsgid(group);
    setfsuid(user);
    // These calls report no error, but each returns the value in force.
    worked_ = groups_set && static_cast<gid_t>(setfsgid(group)) == group &&
              static_cast<uid_t>(setfsuid(user)) == user;
  }
  ActingAs(const ActingAs&) = delete;
  ~ActingAs() {
    setfsuid(geteuid());
    setfsgid(getegid());
    syscall(SYS_setgroups, own_groups_.size(), own_groups_.data());
  }
  bool worked() const { return worked_; }

 private:
  std::vector<gid_t> own_groups_;
  bool worked_ = false;
};

Fd OpenRegular(const Fd& root, const std::string& path, bool ours) {
  // O_PATH first, since merely opening a device or a pipe has effects.
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS | (root ? RESOLVE_IN_ROOT : 0U)};
  Fd place(
      static_cast<int>(syscall(SYS_openat2, root ? root.get() : AT_FDCWD, path.c_str(), &how, sizeof how)));
  if (!place && ours && (errno == ENOSYS || errno == EPERM))
    place.Reset(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat facts{};
  // Files of /proc claim to be empty, and would show the reader's own secrets.
  if (!place || fstat(place.get(), &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0) return {};
  const std::string link = "/proc/self/fd/" + std::to_string(place.get());
  return Fd(open(link.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

OwnerFiles::OwnerFiles(uid_t owner, gid_t group, Fd root, std::string cwd)
    : owner_(owner), group_(group), root_(std::move(root)), cwd_(std::move(cwd)) {}

Fd OwnerFiles::Open(const std::string& path) const {
  const std::string whole = path.starts_with('/') ? path : cwd_ + "/" + path;
  if (owner_ == geteuid()) return OpenRegular(root_, whole, true);
  const ActingAs owner(owner_, group_);
  return owner.worked() ? OpenRegular(root_, whole, false) : Fd();
}

}  // namespace ttmem
