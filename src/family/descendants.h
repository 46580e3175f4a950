// Looks among this process's descendants for those that can use a device unseen. They are the ones that the
// tracker does not reach, and that therefore enter no roll.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "family/proc.h"

namespace ttmem::family {

enum class Doubt : uint8_t {
  kNone,
  kNoTracker,   // It has loaded tt-metal without the tracker.
  kNoLedger,    // It maps a device by other means, and reports nothing.
  kUnreadable,  // It has been closed to us for over a second, as sudo is.
  kLauncher,    // It has run for over a second, and may have started ranks on other hosts.
};

bool MapsLedger(pid_t pid);

struct Descendant {
  pid_t pid = 0;
  std::string name;
  Doubt doubt = Doubt::kNone;
  bool busy = false;  // It is running, or waits for a core or a disk.
};

class Descendants {
 public:
  static constexpr Nanos kInterval = 100 * kMillisecond;  // Far less than tt-metal takes to open a device.

  Descendants();

  // The processes that exist now are none of ours, and nor are those that they start.
  void DisownPresent();
  // It lists /proc only if a process has been started since the last look, and reads a descendant's mappings
  // only when their size has changed, and no more once it is known to be tracked.
  void Look();

  // As of the last look.
  std::vector<Descendant> Living() const;
  // Those in doubt that live, or that have ended since the last call.
  std::vector<Descendant> TakeDoubtful();

 private:
  struct Known {
    ino_t inode = 0;     // Of its folder in /proc, which a listing gives for nothing.
    bool stale = false;  // The inode has changed, so the pid may be another process's.
    std::optional<uint64_t> start_ticks;
    bool ours = false;
  };
  struct Member {
    ProcessStat stat;
    bool tracked = false;
    Doubt doubt = Doubt::kNone;
    uint64_t last_bytes = 0, examined_bytes = 0;
    Nanos refused_since = 0, launcher_since = 0;

    Descendant Describe() const { return {stat.pid, stat.name, doubt, stat.busy}; }
  };

  void FindNewcomers();
  std::optional<bool> IsOurs(pid_t pid);
  void Examine(Member& member);
  void Retire(const Member& member);

  pid_t self_ = 0;
  std::string latest_pid_;  // The last that the kernel had given out at our latest listing.
  bool listed_twice_ = false;
  std::map<pid_t, Known> known_;
  std::map<pid_t, Member> members_;
  std::vector<Descendant> ended_in_doubt_;
};

}  // namespace ttmem::family
