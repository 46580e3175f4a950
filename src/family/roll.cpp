#include "family/roll.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "family/proc.h"
#include "family/rank.h"
#include "family/run_list.h"

namespace ttmem::family {

// A roll is two segments. Root's job may change its user, so anyone may write to the tally of root's roll,
// but nobody may change its heading, which sends ledgers to a folder.
struct Heading {
  static constexpr uint64_t kMagic = 0x316c6c6f726d7474;  // "ttmroll1"
  std::atomic<uint64_t> magic;                            // Stored last.
  int32_t tally_id;
  std::array<char, 68> id;
  std::array<char, PATH_MAX> folder;
};

// Each member stays attached to it, so the kernel counts those that still run.
struct Tally {
  std::atomic<uint64_t> entered, switched_off, without_ledger;
};

namespace {

constexpr size_t kMostAncestors = 256;

template <typename T>
T* Attach(int segment, int flags = 0) {
  void* const address = shmat(segment, nullptr, flags);
  if (reinterpret_cast<intptr_t>(address) == -1) return nullptr;
  madvise(address, sizeof(T), MADV_DONTFORK);  // A forked child enters for itself.
  return static_cast<T*>(address);
}

// Linux lets others attach to a removed segment for as long as it has a user.
template <typename T>
T* MakeSegment(int mode, int& segment) {
  segment = shmget(IPC_PRIVATE, sizeof(T), IPC_CREAT | mode);
  if (segment < 0) return nullptr;
  T* const made = Attach<T>(segment);
  shmctl(segment, IPC_RMID, nullptr);
  return made;
}

struct Candidate {
  int segment;
  uid_t user;
  pid_t keeper;
};

// The segments that we may read and that have the size of a heading.
std::vector<Candidate> ListCandidates() {
  std::vector<Candidate> candidates;
  shmid_ds status{};
  static_assert(sizeof status >= sizeof(shm_info));
  const int highest = shmctl(0, SHM_INFO, &status);
  for (int index = 0; index <= highest; ++index) {
    const int segment = shmctl(index, SHM_STAT, &status);
    if (segment >= 0 && status.shm_segsz == sizeof(Heading))
      candidates.push_back({segment, status.shm_perm.cuid, status.shm_cpid});
  }
  return candidates;
}

// Nearest first.
std::vector<pid_t> ListAncestors() {
  std::vector<pid_t> ancestors;
  for (pid_t pid = getppid(); pid > 0 && ancestors.size() < kMostAncestors;) {
    ancestors.push_back(pid);
    const std::optional<ProcessStat> stat = ReadStat(std::to_string(pid));
    pid = stat ? stat->parent : 0;
  }
  return ancestors;
}

// A heading must not make us write to some other program's segment.
bool IsTallyOf(const Candidate& heading, int segment) {
  shmid_ds status{};
  return shmctl(segment, IPC_STAT, &status) == 0 && status.shm_segsz == sizeof(Tally) &&
         status.shm_perm.cuid == heading.user && status.shm_cpid == heading.keeper;
}

template <size_t kSize>
std::string Text(const std::array<char, kSize>& field) {
  return {field.data(), strnlen(field.data(), kSize)};
}

}  // namespace

std::unique_ptr<Roll> Roll::Create(const std::string& id, const std::string& folder) {
  std::unique_ptr<Roll> roll(new Roll);
  const bool root = geteuid() == 0;
  int tally_id = 0, heading_id = 0;
  roll->tally_ = MakeSegment<Tally>(root ? 0666 : 0600, tally_id);
  if (roll->tally_ != nullptr) roll->heading_ = MakeSegment<Heading>(root ? 0644 : 0600, heading_id);
  if (roll->heading_ == nullptr) return nullptr;

  Heading& heading = *roll->heading_;
  heading.tally_id = tally_id;
  id.copy(heading.id.data(), heading.id.size());
  if (realpath(folder.c_str(), heading.folder.data()) == nullptr)  // A member may be in another folder.
    heading.folder[folder.copy(heading.folder.data(), heading.folder.size() - 1)] = '\0';
  heading.magic = Heading::kMagic;

  const std::vector<Candidate> listed = ListCandidates();
  if (std::any_of(listed.begin(), listed.end(), [&](auto& each) { return each.segment == heading_id; }))
    return roll;
  errno = ENOSYS;  // Some sandboxes can make segments but not list them.
  return nullptr;
}

Roll::~Roll() {
  if (heading_ != nullptr) shmdt(heading_);
  if (tally_ != nullptr) shmdt(tally_);
}

Attendance Roll::Read() const {
  // In the opposite order to a member's steps, so that whoever is in `entered` and still runs is `present`.
  Attendance attendance{.switched_off = tally_->switched_off, .without_ledger = tally_->without_ledger};
  attendance.entered = tally_->entered;
  if (shmid_ds status{}; shmctl(heading_->tally_id, IPC_STAT, &status) == 0)
    attendance.present = status.shm_nattch - 1;
  return attendance;
}

Membership::Membership() {
  if (const char* const id = std::getenv("TTMEM_RUN_ID")) named_ = id;
  const std::vector<Candidate> candidates = ListCandidates();
  if (candidates.empty()) return;
  const std::vector<pid_t> ancestors = ListAncestors();
  for (const Candidate& candidate : candidates) {
    const auto ancestor = std::find(ancestors.begin(), ancestors.end(), candidate.keeper);
    const bool trusted = candidate.user == geteuid() || candidate.user == 0;
    if (ancestor == ancestors.end() && (!trusted || named_.empty())) continue;
    const std::unique_ptr<const Heading, int (*)(const void*)> heading(
        Attach<Heading>(candidate.segment, SHM_RDONLY), shmdt);
    if (!heading || heading->magic != Heading::kMagic) continue;
    Found found{Text(heading->id), trusted ? Text(heading->folder) : "", heading->tally_id};
    if (found.id != named_) {
      if (ancestor == ancestors.end()) continue;
      found.distance = 1 + (ancestor - ancestors.begin());
    }
    if (IsTallyOf(candidate, found.tally_id)) rolls_.push_back(std::move(found));
  }
}

std::string Membership::folder() const {
  const Found* nearest = nullptr;
  for (const Found& roll : rolls_) {
    if (!roll.folder.empty() && (nearest == nullptr || roll.distance < nearest->distance)) nearest = &roll;
  }
  return nearest != nullptr ? nearest->folder : "";
}

std::string Membership::Enter() {
  std::string list;
  for (const Found& roll : rolls_) {
    auto* const tally = Attach<Tally>(roll.tally_id);
    if (tally != nullptr) {
      ++tally->entered;
      entered_.push_back(tally);
    }
    AddRun(list, roll.id, tally != nullptr ? Tie::kEntered : Tie::kNamed);
  }
  if (!named_.empty() && TieTo(named_, list) == Tie::kNone) AddRun(list, named_, Tie::kNamed);
  if (const std::optional<Rank> rank = OwnRank()) AddRank(list, *rank);
  return list;
}

void Membership::NoteSwitchedOff() {
  for (Tally* const tally : entered_) ++tally->switched_off;
}

void Membership::NoteNoLedger() {
  for (Tally* const tally : entered_) ++tally->without_ledger;
}

}  // namespace ttmem::family
