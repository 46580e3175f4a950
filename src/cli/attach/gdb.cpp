#include "cli/attach/gdb.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace ttmem::attach {
namespace {

// gdb waits for ever for a thread that is stuck in the kernel, with all the others stopped, and if it is
// killed it may leave a SIGSTOP behind. This shell sees to both, and it outlives the command.
constexpr const char* kWatchOverGdb = R"(
  command -v gdb > /dev/null || exit 127
  timeout -s KILL 10 gdb -nx -batch -readnever -x /dev/stdin 2>&1
  status=$?
  [ "$status" -le 128 ] || kill -CONT "$0"
  exit "$status"
)";
// Its exit statuses. The first two are the script's own.
constexpr int kSent = 40, kNotSent = 41, kNotInstalled = 127, kKilled = 137;

std::string RunsIn(const Addresses& code) {
  return fmt::format("($pc >= {:#x} && $pc < {:#x})", code.begin, code.end);
}

// A thread may start another unless it is inside malloc, the loader, or the code that starts threads. None of
// those waits in the ways below, or runs the job's own code. The numbers are those of x86-64.
std::string IsAtSafePoint(const RunningJob& job) {
  // read, poll, select, pause, nanosleep, accept, recvfrom, recvmsg, wait4, rt_sigtimedwait, rt_sigsuspend,
  // restart_syscall, clock_nanosleep, epoll_wait, waitid, pselect6, ppoll, epoll_pwait and accept4.
  constexpr std::array kWaits = {0,   7,   23,  34,  35,  43,  45,  47,  61, 128,
                                 130, 219, 230, 232, 247, 270, 271, 281, 288};
  // Conditions, semaphores and joins use FUTEX_WAIT_BITSET. Locks do not.
  std::string waits = "($orig_rax == 202 && ($rsi & 127) == 9)";
  for (const int call : kWaits) waits += fmt::format(" || $orig_rax == {}", call);
  const std::string interrupted = "$rax == -4 || ($rax <= -512 && $rax >= -516)";
  std::string runs = "0";
  for (const Addresses& code : job.own_code()) runs += " || " + RunsIn(code);
  return fmt::format("({} && ({}) && ({})) || ($orig_rax < 0 && ({}))", RunsIn(job.libc()), interrupted,
                     waits, runs);
}

std::string Word(uint64_t address) { return fmt::format("*(unsigned long long*){:#x}", address); }

// gdb reads none of the job's files: that would take seconds, and they are not to be trusted. It goes through
// the threads from the youngest, so it most often takes a worker that has nothing to do. It detaches as it
// quits.
std::string Script(const RunningJob& job, const Starter& starter) {
  const uint64_t room = job.FindRoom(starter.words.size() * sizeof(uint64_t));
  std::string writes;
  for (size_t i = 0; i < starter.words.size(); ++i)
    writes += fmt::format("set {} = {:#x}\n", Word(room + i * sizeof(uint64_t)), starter.words[i]);
  return fmt::format(R"(
set sysroot /dev/null
set auto-load off
set auto-solib-add off
set exec-file-mismatch off
set print thread-events off
set language c
handle SIGINT SIGTRAP pass
define send_if_safe
  if {safe}
    {writes}
    set {came_from} = (unsigned long long)$pc
    set $pc = {entry:#x}
    quit {sent}
  end
end
attach {pid}
if {mark} == {mark_value:#x} && {room} == 0
  thread apply all -q send_if_safe
end
quit {not_sent}
)",
                     fmt::arg("safe", IsAtSafePoint(job)), fmt::arg("writes", writes),
                     fmt::arg("came_from", Word(room + starter.came_from)),
                     fmt::arg("entry", room + starter.entry), fmt::arg("pid", job.pid()),
                     fmt::arg("mark", Word(job.mark().address)), fmt::arg("mark_value", job.mark().value),
                     fmt::arg("room", Word(room)), fmt::arg("sent", kSent), fmt::arg("not_sent", kNotSent));
}

struct Ending {
  int code;
  std::string said;
};

Ending RunGdb(const RunningJob& job, const Starter& starter) {
  // Not a pipe, whose closing would end gdb with this command.
  const Fd output(memfd_create("output", MFD_CLOEXEC));
  if (!output) throw SystemError("cannot prepare the output of gdb");
  const pid_t shell = Spawn(
      {"/bin/sh", "-c", kWatchOverGdb, std::to_string(job.pid())},
      {.input = Script(job, starter), .output = output.get(), .variables = {"DEBUGINFOD_URLS=", "LC_ALL=C"}});
  int status = 0;
  while (waitpid(shell, &status, 0) < 0 && errno == EINTR) {
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : kKilled, ReadAt(output.get(), 0, 1 << 20)};
}

}  // namespace

bool SendThread(const RunningJob& job, const Starter& starter) {
  // A tracer that is in the way may be gone before anyone can see it, so one refusal proves nothing.
  for (int tries_left = 3;;) {
    const auto [code, said] = RunGdb(job, starter);
    if (code == kSent) return true;
    if (code == kNotSent || said.find("already traced") != std::string::npos || job.Tracer() != 0 ||
        job.HasEnded())
      return false;
    if (code == kNotInstalled)
      throw Error("attaching needs gdb, which is not on PATH: install it, as with 'apt install gdb'");
    if (code > kNotInstalled)
      throw Error("gdb was killed, or could not stop every thread of the job within 10 s; the job runs on");
    if (said.find("Operation not permitted") != std::string::npos && --tries_left > 0) continue;
    const std::string_view text = Trim(said);
    throw Error(
        fmt::format("gdb could not attach to process {}: {}", job.pid(), text.substr(text.rfind('\n') + 1)));
  }
}

}  // namespace ttmem::attach
