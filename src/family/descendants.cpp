#include "family/descendants.h"

#include <dirent.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "base/numbers.h"
#include "family/rank.h"
#include "ledger/records.h"

namespace ttmem::family {
namespace {

constexpr Nanos kLongestRefusal = kSecond;   // Short programs such as mount and ping are setuid too.
constexpr Nanos kLongestQuestion = kSecond;  // A launcher that is asked for its version starts nothing.
constexpr size_t kMostMapsBytes = 64 << 20;
constexpr size_t kMostEndedInDoubt = 4096;

struct Mapped {
  bool tracker = false, runtime = false, device = false, ledger = false;
};

// Nothing if the process is closed to us.
std::optional<Mapped> ReadMapped(pid_t pid) {
  const auto maps = ReadProcFile("/proc/" + std::to_string(pid) + "/maps", kMostMapsBytes);
  if (!maps && (errno == EACCES || errno == EPERM)) return std::nullopt;
  Mapped mapped;
  for (std::string_view rest = maps ? std::string_view(*maps) : ""; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const size_t slash = line.find('/');
    if (slash == std::string_view::npos) continue;
    const std::string_view rights = line.substr(line.find(' ') + 1, 4);
    const std::string_view path = line.substr(slash), name = path.substr(path.rfind('/') + 1);
    const bool code = rights.ends_with("xp");  // A linker or a debugger maps a library only to read it.
    mapped.tracker |= code && name.starts_with("libtt_alloc_tracker.so");
    mapped.runtime |= code && name.starts_with("libtt_metal.so");
    mapped.device |= path.starts_with("/dev/tenstorrent/");
    // A ledger's name has a dot before it while it is being made.
    mapped.ledger |= rights == "rw-s" && name.find(ledger::kFilePrefix) <= 1;
  }
  return mapped;
}

// Once the tracker is beside the runtime, the process enters the roll before it allocates anything.
bool IsTracked(const Mapped& mapped) { return mapped.ledger || (mapped.tracker && mapped.runtime); }

Doubt DoubtOf(const Mapped& mapped) {
  if (IsTracked(mapped)) return Doubt::kNone;
  if (mapped.runtime) return Doubt::kNoTracker;
  return mapped.device ? Doubt::kNoLedger : Doubt::kNone;
}

// Even where addresses are not randomised, the stack moves with the size of the environment. A process that
// is ending has none.
bool SameImage(const ProcessStat& before, const ProcessStat& now) {
  return before.forked == now.forked && (before.stack == now.stack || now.mapped_bytes == 0);
}

std::string LatestPid() {
  const std::string load = ReadProcFile("/proc/loadavg", 256).value_or("");
  const std::string pid = load.substr(load.rfind(' ') + 1);
  return pid == "0\n" ? "" : pid;  // As sandboxes give it.
}

std::map<pid_t, ino_t> ListProcesses() {
  std::map<pid_t, ino_t> processes;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir("/proc"), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (const auto pid = ParseNumber<pid_t>(entry->d_name)) processes[*pid] = entry->d_ino;
  }
  return processes;
}

}  // namespace

bool MapsLedger(pid_t pid) { return ReadMapped(pid).value_or(Mapped()).ledger; }

Descendants::Descendants() : self_(ReadStat("self").value_or(ProcessStat()).pid) {}

void Descendants::DisownPresent() {
  FindNewcomers();
  for (auto& [pid, known] : known_) known.ours = false;
  members_.clear();
}

void Descendants::FindNewcomers() {
  // A pid is given out a moment before its process is listed, so each change takes two listings.
  const std::string latest_pid = LatestPid();
  const bool unchanged = !latest_pid.empty() && std::exchange(latest_pid_, latest_pid) == latest_pid;
  if (std::exchange(listed_twice_, unchanged) && unchanged) return;
  const std::map<pid_t, ino_t> listed = ListProcesses();
  std::erase_if(known_, [&](const auto& each) { return !listed.contains(each.first); });
  for (auto& [pid, known] : known_) {
    if (std::exchange(known.inode, listed.at(pid)) != listed.at(pid)) known.stale = true;
  }
  for (const auto& [pid, inode] : listed) {
    if (IsOurs(pid).has_value()) known_[pid].inode = inode;
  }
}

// Nothing if the process has gone or is hidden.
std::optional<bool> Descendants::IsOurs(pid_t pid) {
  const auto known = known_.find(pid);
  if (known != known_.end() && !known->second.stale) return known->second.ours;
  std::optional<ProcessStat> stat = ReadStat(std::to_string(pid));
  if (!stat) return std::nullopt;
  Known& entry = known_[pid];
  entry.stale = false;
  if (entry.start_ticks == stat->start_ticks) return entry.ours;
  entry = {.start_ticks = stat->start_ticks};

  // If its parent has just ended, it has a new one.
  std::optional<bool> ours;
  for (pid_t asked = 0; !ours && stat && stat->parent != asked;) {
    asked = stat->parent;
    ours = asked == self_ ? true : IsOurs(asked);
    if (!ours) stat = ReadStat(std::to_string(pid));
  }
  entry.ours = ours.value_or(false);
  if (entry.ours) {
    Retire(members_[pid]);  // An earlier process with this pid.
    members_[pid] = {*stat};
  }
  return entry.ours;
}

void Descendants::Look() {
  FindNewcomers();
  for (auto place = members_.begin(); place != members_.end();) {
    Member& member = place->second;
    std::optional<ProcessStat> stat = ReadStat(std::to_string(place->first));
    if (!stat || stat->ended || stat->start_ticks != member.stat.start_ticks) {
      Retire(member);
      place = members_.erase(place);
      continue;
    }
    if (!SameImage(member.stat, *stat)) {
      Retire(member);
      member = {};
    }
    member.stat = std::move(*stat);
    if (IsLauncher(member.stat.name)) {
      if (member.launcher_since == 0) member.launcher_since = Now();
      if (member.doubt == Doubt::kNone && Now() - member.launcher_since > kLongestQuestion)
        member.doubt = Doubt::kLauncher;
    }
    if (!member.tracked) Examine(member);
    ++place;
  }
}

void Descendants::Examine(Member& member) {
  if (member.stat.mapped_bytes == member.examined_bytes) return;
  std::optional<Mapped> mapped = ReadMapped(member.stat.pid);
  // A process that ends while we read leaves the list cut short, so a doubt takes a second reading.
  if (mapped && DoubtOf(*mapped) != Doubt::kNone && DoubtOf(*mapped) != member.doubt)
    mapped = ReadMapped(member.stat.pid);
  if (!mapped) {
    if (member.refused_since == 0) member.refused_since = Now();
    if (member.doubt == Doubt::kNone && Now() - member.refused_since > kLongestRefusal)
      member.doubt = Doubt::kUnreadable;
    return;
  }
  // A library is mapped a moment before its code gets its rights, so each size is read twice.
  if (std::exchange(member.last_bytes, member.stat.mapped_bytes) == member.stat.mapped_bytes)
    member.examined_bytes = member.stat.mapped_bytes;
  // A fork, such as a data loader's worker, has its parent's device but not its ledger.
  const auto parent = members_.find(member.stat.parent);
  const bool inherits = member.stat.forked && mapped->tracker &&
                        (parent != members_.end() ? parent->second.tracked : mapped->device);
  member.tracked = IsTracked(*mapped) || inherits;
  if (member.tracked) {
    member.doubt = Doubt::kNone;
  } else if (DoubtOf(*mapped) != Doubt::kNone) {
    member.doubt = DoubtOf(*mapped);
  }
}

void Descendants::Retire(const Member& member) {
  if (member.doubt != Doubt::kNone && ended_in_doubt_.size() < kMostEndedInDoubt)
    ended_in_doubt_.push_back(member.Describe());
}

std::vector<Descendant> Descendants::Living() const {
  std::vector<Descendant> living;
  living.reserve(members_.size());
  for (const auto& [pid, member] : members_) living.push_back(member.Describe());
  return living;
}

std::vector<Descendant> Descendants::TakeDoubtful() {
  std::vector<Descendant> doubtful = std::exchange(ended_in_doubt_, {});
  for (const auto& [pid, member] : members_) {
    if (member.doubt != Doubt::kNone) doubtful.push_back(member.Describe());
  }
  return doubtful;
}

}  // namespace ttmem::family
