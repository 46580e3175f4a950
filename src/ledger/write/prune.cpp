#include "ledger/write/prune.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "base/fd.h"
#include "ledger/layout.h"
#include "ledger/removal_note.h"

namespace ttmem::ledger {
namespace {

constexpr size_t kEndedLedgersKept = 8;
constexpr size_t kEndedLedgersKeptInGrace = 256;
constexpr Nanos kGrace = 30 * kSecond;       // For readers that have yet to notice a short job.
constexpr uint64_t kHeadroom = 24 << 20;     // For the new ledger, its growth, and the job's own files.
constexpr uint64_t kShareOfFullFolder = 16;  // Ended ledgers may keep one part in so many.
constexpr uint64_t kNoteGrowth = 16 << 10;   // The note of what is removed is written afterwards.
constexpr int kOpenFlags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;

uint64_t SpaceTaken(const struct stat& file) { return static_cast<uint64_t>(file.st_blocks) * 512; }

bool IsOwnFile(const struct stat& file) { return S_ISREG(file.st_mode) && file.st_uid == geteuid(); }

// Passing it with a write would raise SIGXFSZ in the job.
uint64_t FileSizeLimit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : 0;
}

// Gives back the pages that hold only zeros, which are the ring's unused blocks and the spare room. A hole
// reads as zeros too, so this changes nothing for a reader, whatever the ledger's version. Beyond its first
// megabytes, a ledger has grown only as it was used.
void Shrink(int fd, off_t size) {
  constexpr off_t kPage = 4096, kPiece = 16 * kPage, kSearched = 8 << 20;
  const auto punch = [&](off_t from, off_t to) {
    if (from < to) fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, from, to - from);
  };
  std::vector<char> piece(kPiece);
  off_t zeros_from = 0, offset = 0;
  while (offset < std::min(size, kSearched) && pread(fd, piece.data(), kPiece, offset) == kPiece) {
    for (const char* page = piece.data(); page < piece.data() + kPiece; page += kPage) {
      offset += kPage;
      if (page[0] == 0 && std::memcmp(page, page + 1, kPage - 1) == 0) continue;
      punch(zeros_from, offset - kPage);
      zeros_from = offset;
    }
  }
  punch(zeros_from, offset);
}

struct Ended {
  bool has_failures = false;  // Or hazards.
  Nanos last_active = 0;
  uint64_t bytes = 0;
  std::string name;
};

// What every version of the ledger begins with.
struct Front {
  layout::Origin origin;
  layout::Pulse pulse;
};

// The work that the first writer to find a ledger ended does on it. It updates `file`.
void Settle(int folder, const char* name, const Front& front, struct stat& file) {
  const bool stamps = front.origin.version > 1;
  if (stamps ? front.pulse.found_ended != 0 : SpaceTaken(file) < static_cast<uint64_t>(file.st_size)) return;
  const Fd fd(openat(folder, name, O_RDWR | kOpenFlags));
  struct stat opened{};
  if (fstat(fd.get(), &opened) != 0 || opened.st_ino != file.st_ino) return;
  // A killed process leaves no time of its end. This one proves that it was over before we began.
  constexpr off_t kStamp = offsetof(layout::Header, pulse) + offsetof(layout::Pulse, found_ended);
  if (const Nanos now = Now(); stamps && kStamp + sizeof now <= FileSizeLimit()) {
    [[maybe_unused]] const ssize_t ignored = pwrite(fd.get(), &now, sizeof now, kStamp);
  }
  Shrink(fd.get(), file.st_size);
  fstat(fd.get(), &file);
}

// Nothing unless the file is a ledger of this user whose process has gone.
std::optional<Ended> Examine(int folder, const char* name) {
  struct stat file{};
  if (fstatat(folder, name, &file, AT_SYMLINK_NOFOLLOW) != 0 || !IsOwnFile(file)) return std::nullopt;
  if (file.st_size == 0) return std::nullopt;  // Its maker may be about to lock it.
  const Fd fd(openat(folder, name, O_RDONLY | kOpenFlags));
  if (flock(fd.get(), LOCK_SH | LOCK_NB) != 0) return std::nullopt;
  if (name[0] == '.') {  // Its maker was killed before it could name it.
    unlinkat(folder, name, 0);
    return std::nullopt;
  }
  Front front{};
  if (read(fd.get(), &front, sizeof front) != sizeof front) return std::nullopt;
  if (front.origin.magic != layout::kMagic || front.origin.version > layout::kVersion) return std::nullopt;
  Settle(folder, name, front, file);
  const Nanos last = std::max({front.origin.start, front.pulse.exit_time, front.pulse.LastSignOfLife()});
  // A time that is yet to come is from an earlier boot.
  const bool troubled = front.pulse.failures != 0 || front.pulse.hazards != decltype(front.pulse.hazards){};
  return Ended{troubled, last <= Now() ? last : -kGrace, SpaceTaken(file), name};
}

// Whether the folder needs the space of an ended ledger. All of them together take `ended_bytes`.
bool IsCramped(int folder, uint64_t ended_bytes, uint64_t ledger_bytes) {
  struct statvfs space{};
  if (fstatvfs(folder, &space) != 0 || space.f_blocks == 0) return false;
  const uint64_t size = space.f_blocks * space.f_frsize, free = space.f_bavail * space.f_frsize;
  const uint64_t wanted = size / 2 + ledger_bytes + kNoteGrowth;
  const bool filled_by_others = free + ended_bytes < wanted;
  return free < kHeadroom || (filled_by_others ? ended_bytes > size / kShareOfFullFolder : free < wanted);
}

// This user's note, locked if that can be had soon. `file` gets its status.
Fd OpenNote(int folder, struct stat& file) {
  const std::string name = removal_note::Name(geteuid());
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (fstatat(folder, name.c_str(), &file, AT_SYMLINK_NOFOLLOW) == 0 && !IsOwnFile(file)) break;
    Fd fd(openat(folder, name.c_str(), O_RDWR | O_CREAT | kOpenFlags, 0600));
    if (fstat(fd.get(), &file) != 0 || !IsOwnFile(file) || file.st_nlink > 1) break;
    fchmod(fd.get(), 0600);  // Whatever the job's umask.
    removal_note::Lock(fd.get());
    if (fstat(fd.get(), &file) == 0 && file.st_nlink == 1) return fd;  // Else a reader has just taken it.
  }
  return {};
}

void NoteRemoved(int folder, const std::vector<std::string>& names) {
  uint64_t unnamed = 0;
  const uint64_t limit = std::min(FileSizeLimit(), removal_note::kMaxBytes);
  if (names.empty() || limit < sizeof unnamed) return;
  struct stat file{};
  const Fd fd = OpenNote(folder, file);
  if (!fd || pread(fd.get(), &unnamed, sizeof unnamed, 0) < 0) return;
  off_t end = std::max<off_t>(file.st_size, sizeof unnamed);
  for (const std::string& name : names) {
    const std::string line = name + '\n';
    if (end + line.size() <= limit && pwrite(fd.get(), line.data(), line.size(), end) == std::ssize(line)) {
      end += std::ssize(line);
    } else {
      ++unnamed;
    }
  }
  [[maybe_unused]] const ssize_t ignored = pwrite(fd.get(), &unnamed, sizeof unnamed, 0);
}

}  // namespace

void PruneFolder(const std::string& folder, uint64_t ledger_bytes) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return;
  const int fd = dirfd(listing.get());
  std::vector<Ended> ended;
  uint64_t ended_bytes = 0;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (!name.substr(name.starts_with('.') ? 1 : 0).starts_with(kFilePrefix)) continue;
    if (std::optional<Ended> found = Examine(fd, entry->d_name))
      ended_bytes += ended.emplace_back(std::move(*found)).bytes;
  }
  std::sort(ended.begin(), ended.end(), [](const Ended& a, const Ended& b) {
    return std::tie(a.has_failures, a.last_active) < std::tie(b.has_failures, b.last_active);
  });

  std::vector<std::string> removed;
  size_t left = ended.size();
  bool cramped = true;
  for (const Ended& ledger : ended) {
    cramped = cramped && IsCramped(fd, ended_bytes, ledger_bytes);
    const size_t kept = Now() - ledger.last_active > kGrace ? kEndedLedgersKept : kEndedLedgersKeptInGrace;
    if (cramped || left > kept) {
      ended_bytes -= ledger.bytes;
      if (unlinkat(fd, ledger.name.c_str(), 0) == 0) removed.push_back(ledger.name);
    }
    --left;  // Even if its grace spared it: a ledger with failures must not go in its place.
  }
  NoteRemoved(fd, removed);
}

}  // namespace ttmem::ledger
