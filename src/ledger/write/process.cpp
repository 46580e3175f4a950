#include "ledger/write/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <new>
#include <tuple>
#include <vector>

#include "base/command_line.h"
#include "ledger/write/guest.h"
#include "ledger/write/names.h"

namespace ttmem::ledger {
namespace {

constexpr size_t kEndedLedgersKept = 8;
constexpr size_t kEndedLedgersKeptInGrace = 128;
constexpr Nanos kGrace = 30 * kSecond;  // For readers that have yet to notice a short job.

std::string ReadStart(const char* path) {
  std::string text(layout::kMaxBlobBytes, '\0');
  const Fd fd(open(path, O_RDONLY | O_CLOEXEC));
  text.resize(std::max<ssize_t>(read(fd.get(), text.data(), text.size()), 0));
  return text;
}

uint64_t StartTicks() {
  const std::string stat = ReadStart("/proc/self/stat");
  size_t at = stat.rfind(')');  // It ends field 2, which may hold spaces.
  for (int field = 2; field < 22 && at != std::string::npos; ++field) at = stat.find(' ', at + 1);
  return at != std::string::npos ? std::strtoull(stat.c_str() + at, nullptr, 10) : 0;
}

struct Ended {
  bool has_failures = false;
  Nanos last_active_unix = 0;
  std::string name;
};

// Nothing unless the file is a ledger of this user whose process has gone.
std::optional<Ended> Examine(int folder, const std::string& name) {
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  if (!S_ISREG(status.st_mode) || status.st_uid != geteuid()) return std::nullopt;
  if (name.starts_with('.')) {  // Its maker was killed before it could name it.
    if (UnixNow() - status.st_mtime * kSecond < 10 * kGrace) return std::nullopt;
    return Ended{.name = name};
  }
  const Fd fd(openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct {
    layout::Origin origin;
    layout::Pulse pulse;
  } front;
  if (flock(fd.get(), LOCK_SH | LOCK_NB) != 0 || read(fd.get(), &front, sizeof front) != sizeof front)
    return std::nullopt;
  if (front.origin.magic != layout::kMagic || front.origin.version > layout::kVersion) return std::nullopt;
  const Nanos last = std::max({front.origin.start, front.pulse.exit_time, front.pulse.LastSignOfLife()});
  return Ended{front.pulse.failures != 0, front.origin.start_unix + (last - front.origin.start), name};
}

// In a page that the kernel zeroes in a forked child, however it was forked. That saves a getpid() for each
// event.
struct PerProcess {
  std::atomic<Writer*> writer;
  std::atomic<bool> failed;
  Lock lock;
};

std::atomic<PerProcess*> per_process;

PerProcess* MakePerProcess() {
  void* const page =
      mmap(nullptr, sizeof(PerProcess), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return nullptr;
  madvise(page, sizeof(PerProcess), MADV_WIPEONFORK);
  auto* const made = new (page) PerProcess{};
  const Hold hold(made->lock);
  if (PerProcess* first = nullptr; !per_process.compare_exchange_strong(first, made)) return first;
  // A child forked while the descriptor is open would keep our flock. It also starts afresh on kernels that
  // do not wipe.
  pthread_atfork([] { per_process.load()->lock.lock(); }, [] { per_process.load()->lock.unlock(); },
                 [] { new (per_process.load()) PerProcess{}; });
  return made;
}

Writer* CreateFromEnvironment() noexcept try {
  const char* const folder = std::getenv("TTMEM_DIR");
  const char* const run_id = std::getenv("TTMEM_RUN_ID");
  std::string error;
  auto writer = Writer::Create(
      {folder != nullptr && *folder != '\0' ? folder : kDefaultFolder, run_id != nullptr ? run_id : ""},
      &error);
  if (!writer) Warn({error, "; this process runs untracked (TTMEM_DIR names the folder)"});
  // A job's leak checker does not search our own pages, and would fail the job for this.
  [[maybe_unused]] static Writer* volatile reachable;
  reachable = writer.get();
  return writer.release();
} catch (const std::bad_alloc&) {
  return nullptr;
}

}  // namespace

void DescribeProcess(layout::Origin& origin, Names& names) {
  origin.pid = getpid();
  if (struct stat status{}; stat("/proc/self/ns/pid", &status) == 0) origin.pid_namespace = status.st_ino;
  origin.start_ticks = StartTicks();
  origin.start = Now();
  origin.start_unix = UnixNow();
  const std::string boot_id = ReadStart("/proc/sys/kernel/random/boot_id");
  origin.boot_id = names.Intern(boot_id.substr(0, boot_id.find('\n')));
  origin.command = names.Intern(MaskSecrets(ReadStart("/proc/self/cmdline")));
  if (std::array<char, PATH_MAX> cwd{}; getcwd(cwd.data(), cwd.size()) != nullptr)
    origin.cwd = names.Intern(cwd.data());
}

void PruneFolder(const std::string& folder, uint64_t wanted) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return;
  const int fd = dirfd(listing.get());
  std::vector<Ended> ended;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (!name.substr(name.starts_with('.') ? 1 : 0).starts_with(kFilePrefix)) continue;
    if (std::optional<Ended> found = Examine(fd, entry->d_name)) ended.push_back(std::move(*found));
  }
  std::sort(ended.begin(), ended.end(), [](const Ended& a, const Ended& b) {
    return std::tie(a.has_failures, a.last_active_unix) < std::tie(b.has_failures, b.last_active_unix);
  });

  size_t left = ended.size();
  for (const Ended& ledger : ended) {
    struct statvfs space{};
    const bool cramped =
        fstatvfs(fd, &space) == 0 && space.f_blocks != 0 && space.f_bavail * space.f_frsize < wanted;
    const bool surplus =
        left > (UnixNow() - ledger.last_active_unix > kGrace ? kEndedLedgersKept : kEndedLedgersKeptInGrace);
    if (cramped || surplus || ledger.name.starts_with('.')) unlinkat(fd, ledger.name.c_str(), 0);
    --left;  // Even if its grace spared it: a ledger with failures must not go in its place.
  }
}

Writer* Writer::Existing() noexcept {
  const PerProcess* const state = per_process.load(std::memory_order_acquire);
  return state != nullptr ? state->writer.load(std::memory_order_acquire) : nullptr;
}

Writer* Writer::Current() noexcept {
  if (Writer* const writer = Existing()) [[likely]] {
    return writer;
  }
  PerProcess* state = per_process.load();
  if (state != nullptr && state->failed) return nullptr;
  const Discreet discreet;
  if (state == nullptr) state = MakePerProcess();
  if (state == nullptr) return nullptr;
  const Hold hold(state->lock);
  if (state->writer == nullptr && !state->failed) {
    state->writer = CreateFromEnvironment();
    state->failed = state->writer == nullptr;
  }
  return state->writer;
}

}  // namespace ttmem::ledger
