#include "ledger/write/process.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <climits>
#include <cstdlib>
#include <new>

#include "base/command_line.h"
#include "family/proc.h"
#include "ledger/write/guest.h"
#include "ledger/write/names.h"

namespace ttmem::ledger {
namespace {

std::string ReadStart(const char* path) {
  return family::ReadProcFile(path, layout::kMaxBlobBytes).value_or("");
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
  family::Membership rolls;
  std::string error;
  auto writer = Writer::Create({ChosenFolder(rolls), rolls.Enter()}, &error);
  if (!writer) {
    rolls.NoteNoLedger();
    Warn({error, "; this process runs untracked (TTMEM_DIR names the folder)"});
  }
  // A job's leak checker does not search our own pages, and would fail the job for this.
  [[maybe_unused]] static Writer* volatile reachable;
  reachable = writer.get();
  return writer.release();
} catch (const std::bad_alloc&) {
  return nullptr;
}

[[gnu::cold, gnu::noinline]] Writer* StartWriter() noexcept {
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

}  // namespace

std::string ChosenFolder(const family::Membership& rolls) {
  if (const char* const named = std::getenv("TTMEM_DIR"); named != nullptr && *named != '\0') return named;
  const std::string inherited = rolls.folder();
  return inherited.empty() ? kDefaultFolder : inherited;
}

void DescribeProcess(layout::Origin& origin, Names& names) {
  origin.pid = getpid();
  if (struct stat status{}; stat("/proc/self/ns/pid", &status) == 0) origin.pid_namespace = status.st_ino;
  origin.start_ticks = family::ReadStat("self").value_or(family::ProcessStat()).start_ticks;
  origin.start = Now();
  origin.start_unix = UnixNow();
  const std::string boot_id = ReadStart("/proc/sys/kernel/random/boot_id");
  origin.boot_id = names.Intern(boot_id.substr(0, boot_id.find('\n')));
  origin.command = names.Intern(MaskSecrets(ReadStart("/proc/self/cmdline")));
  if (std::array<char, PATH_MAX> cwd{}; getcwd(cwd.data(), cwd.size()) != nullptr)
    origin.cwd = names.Intern(cwd.data());
}

Writer* Writer::Existing() noexcept {
  const PerProcess* const state = per_process.load(std::memory_order_acquire);
  return state != nullptr ? state->writer.load(std::memory_order_acquire) : nullptr;
}

Writer* Writer::Current() noexcept {
  Writer* const writer = Existing();
  return writer != nullptr ? writer : StartWriter();
}

}  // namespace ttmem::ledger
